"""Let a model that has no API here play the strong model, by writing its replies into a folder.

    .venv/bin/python benchmarks/relay.py FOLDER

It prints the variables that point Taskmill at it. Each request appears as FOLDER/N.request.json,
and waits for FOLDER/N.reply.json, which holds a text, or calls, or both:

    {"text": "...", "calls": [{"name": "Search", "arguments": {"query": "notice period"}}]}

The player must see nothing but the requests: no labels, and none of Taskmill's code. Figures from
such a run are model-played. Their tokens are estimated from their lengths.
"""

import argparse
import json
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from pydantic import BaseModel, ValidationError

from support.server import Asked, ModelServer, Say


class _Call(BaseModel):
    name: str
    arguments: dict[str, object] = {}


class _Reply(BaseModel):
    text: str = ""
    calls: list[_Call] = []


def serve(folder: Path) -> ModelServer:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(len(list(folder.glob("*.request.json"))) + 1)

    def relay(asked: Asked) -> Say:
        number = next(numbers)
        draft = folder / f"{number}.draft"
        draft.write_text(json.dumps(asked.body, ensure_ascii=False, indent=1), encoding="utf-8")
        draft.rename(folder / f"{number}.request.json")
        while True:
            with suppress(FileNotFoundError, ValidationError):  # not yet, or not all of it yet
                reply = _Reply.model_validate_json((folder / f"{number}.reply.json").read_bytes())
                return Say(reply.text, tuple((call.name, call.arguments) for call in reply.calls))
            time.sleep(0.1)

    return ModelServer(relay)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    server = serve(parser.parse_args().folder)
    patience = "TASKMILL_CALL_TIMEOUT=1h TASKMILL_MAX_TIME=3h"
    print(f"export OPENAI_BASE_URL={server.url}/v1 TASKMILL_CONTEXT_TOKENS=128000 {patience}")
    sys.stdout.flush()
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()
