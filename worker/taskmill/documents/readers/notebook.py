"""This module reads Jupyter notebooks cell by cell: the text, the code and what it printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from taskmill.documents.extract import Extract, joined
from taskmill.documents.readers import html, lines, markdown
from taskmill.documents.readers.gaps import Gaps


def read(text: str) -> Extract:
    cells = enumerate(json.loads(text)["cells"], 1)
    gaps = Gaps()
    parts = [part.within(f"cell {at}") for at, cell in cells for part in _parts(cell, gaps)]
    return joined([*parts, gaps.extract()])


def _parts(cell: dict[str, Any], gaps: Gaps) -> Iterator[Extract]:
    reader = lines if cell["cell_type"] == "code" else markdown
    yield reader.read("".join(cell.get("source", "")))
    for output in cell.get("outputs", ()):
        data = {kind: "".join(value) for kind, value in output.get("data", {}).items()}
        if "<table" in data.get("text/html", ""):
            yield html.read(data["text/html"]).within("output")
            continue
        if any(kind.startswith("image/") for kind in data):
            yield lines.read(gaps.picture()).within("output")
            continue
        error = f"{output['ename']}: {output.get('evalue', '')}" if "ename" in output else ""
        printed = "".join(output.get("text", "")) or data.get("text/plain", error)
        yield lines.read(re.sub(r"\x1b\[[0-9;]*m", "", printed)).within("output")
