"""Answer questions on long filings, and report the marked claims and what checking cost.

    .venv/bin/python benchmarks/filings.py FOLDER --every 3 --out out/filings

Each line of FOLDER/questions.jsonl has id, question, answers, and in support the files of
FOLDER/docs that it is asked of. The answers are free text, so a reader scores them: --out gets a
page for each question, with the label, the report and the marked claims. The same command resumes.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import taskmill
from rig import command, scores
from taskmill_planner.chains import absence, claim_check, claim_judge

_AT_ONCE = 5
_PARTS = {claim_judge.PURPOSE: "check", claim_check.REPAIR: "check", absence.PURPOSE: "absence"}


def _counts(client: taskmill.Client, folder: Path, out: Path, asked: dict) -> Counter[str]:
    """Answer a question, unless that was done before, and return its verdicts and its tokens."""
    path = out / f"{asked['id']}.json"
    if not path.exists():
        docs = [folder / "docs" / name for name in asked["support"]]
        result = taskmill.run(asked["question"], client=client, docs=docs, web=False)
        counts = Counter(claim.verdict for claim in result.claims)
        for call in client.trace(result.id):
            counts[_PARTS.get(call.name, "work")] += call.input_tokens + call.output_tokens
        page = f"Label: {asked['answers'][0]}\n\n{result.state}: {result.answer}\n\n"
        path.with_suffix(".md").write_text(page + result.markdown(), encoding="utf-8")
        path.write_text(json.dumps(counts), encoding="utf-8")
    return Counter(json.loads(path.read_text(encoding="utf-8")))


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    lines = (options.folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines[:: options.every]]
    options.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        each = pool.map(partial(_counts, client, options.folder, options.out), questions)
        total = sum(each, Counter())
    column = {
        "Questions": str(len(questions)),
        "Claims that passed": str(total["supported"] + total["computed"]),
        "Claims marked": str(total["contradicted"] + total["unsupported"]),
        "Claims unchecked": str(total["unchecked"]),
        "Tokens a question, without the check": f"{total['work'] / len(questions):,.0f}",
        "The check adds, %": f"{100 * total['check'] / total['work']:.0f}",
        "Reading for absence adds, %": f"{100 * total['absence'] / total['work']:.0f}",
    }
    return scores.table({"taskmill": column})


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth question")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
