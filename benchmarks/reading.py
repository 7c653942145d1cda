"""Measure how well and how fast files are read, against the readers of an earlier commit.

    .venv/bin/python benchmarks/reading.py --contracts FOLDER --tables FOLDER --samples FOLDER...

The first two folders hold docs/, of PDF files, and labels.jsonl. For contracts, its lines have a
`source` and `cells`, each with `quotes`; for tables, a `source`, a `page` and `rows`. A folder of
samples holds files and expected.tsv. It needs the test tools (scripts/install dev) and git.
It exits with 1 if a target is missed.
"""

import argparse
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import pdf_tables  # noqa: E402
from stopwatch.figure import Figure  # noqa: E402
from support import files, readings  # noqa: E402
from taskmill.documents.kinds import File  # noqa: E402
from taskmill.documents.readers import read  # noqa: E402
from taskmill_planner.evidence.numbering import quotes_of  # noqa: E402
from taskmill_planner.text.sizes import estimate_tokens  # noqa: E402

BASELINE = "4bdf849"
_PICTURE_TOKENS = 1500
_RUNS = 3
_TIMED = """
import gc, json, sys, time
from pathlib import Path
from taskmill.documents.kinds import File
from taskmill.documents.readers import pdf
gc.set_threshold(2_000_000)
paths = sorted(map(Path, sys.argv[1:]))
before = time.process_time()
extracts = {path.name: pdf.read(File(path.read_bytes(), ".pdf")) for path in paths}
seconds = time.process_time() - before
texts = {name: " ".join(p.text for p in extract.passages) for name, extract in extracts.items()}
pictures = sum(len(getattr(extract, "pictures", ())) for extract in extracts.values())
print(json.dumps([seconds, texts, pictures]))
"""


class Reading(NamedTuple):
    processor_seconds: float
    texts: dict[str, str]  # by file
    pictures: int


def samples(folder: Path) -> Iterator[Figure]:
    """Count the misread files of expected.tsv. One that the tests have no check for counts too."""
    rows = (folder / "expected.tsv").read_text("utf-8").splitlines()[1:]
    names = [row.partition("\t")[0] for row in rows]
    wrong = [n for n in names if n not in readings.EXPECTED or readings.faults(n, folder)]
    basis = f"of {len(names)} {' '.join(wrong)}".strip()
    yield Figure(f"Samples in {folder.name} that are misread", len(wrong), basis, most=0)


def tables(folder: Path) -> Iterator[Figure]:
    quotes = defaultdict(list)
    for path in folder.glob("docs/*.pdf"):
        for passage in read(File(path.read_bytes(), ".pdf")).passages:
            quotes[path.name, passage.page] += [quote.text for quote in quotes_of(passage)]
    rows = list(pdf_tables.scored(folder, quotes))
    for name, count, least in [
        ("Rows whole on one line, %", sum(row.is_whole for row in rows), 97),
        ("Rows with their cells apart, %", sum(row.is_apart for row in rows), 85),
    ]:
        yield Figure(name, 100 * count / len(rows), f"{count:,} of {len(rows):,}", least=least)
    wrong = [cell for row in rows for cell in row.mislabelled]
    yield Figure("Cells under another's header", len(wrong), "; ".join(wrong[:3]), most=0)


def contracts(folder: Path, baseline: str = BASELINE, runs: int = _RUNS) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as old:
        parts = ["config", "planner", "worker"]
        archive = subprocess.check_output(["git", "archive", baseline, *parts], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        pairs = [(_read(folder, Path(old)), _read(folder, ROOT)) for _ in range(runs)]
    then, now = (
        min(own, key=lambda run: run.processor_seconds) for own in zip(*pairs, strict=True)
    )
    labelled = [
        (label["source"], _squashed(quote))
        for label in map(json.loads, (folder / "labels.jsonl").read_text("utf-8").splitlines())
        for cell in label["cells"].values()
        for quote in cell["quotes"]
    ]
    found, before = (
        sum(quote in texts[name] for name, quote in labelled)
        for texts in ({n: _squashed(text) for n, text in r.texts.items()} for r in (now, then))
    )
    yield Figure("Labelled quotes found whole", found, f"of {len(labelled)}", least=before)
    basis = f"{now.processor_seconds:.2f} s against {then.processor_seconds:.2f} s"
    ratio = now.processor_seconds / then.processor_seconds
    yield Figure(f"Processor time over that of {baseline}", ratio, basis, most=1)
    tokens = sum(map(estimate_tokens, now.texts.values()))
    basis = f"{now.pictures} pictures, {tokens:,} tokens of text"
    yield Figure(
        "Tokens that pictures add, %", 100 * _PICTURE_TOKENS * now.pictures / tokens, basis, most=10
    )


def _read(folder: Path, code: Path) -> Reading:
    path = os.pathsep.join(str(code / part) for part in ("config", "planner", "worker"))
    command = [sys.executable, "-c", _TIMED, *map(str, folder.glob("docs/*.pdf"))]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path})
    return Reading(*json.loads(output))


def _squashed(text: str) -> str:
    """Return only the text's letters and digits, so that a quote can be compared with a label.

    The labels have their own spaces and quotation marks, and a mark where a page ended.
    """
    return re.sub(r"<omitted>|\W", "", text)


def growth(few: int = 100) -> Iterator[Figure]:
    def seconds(pages: int, repeats: int) -> float:
        clauses = "Clause {0}.{1} says that the tenant of lot {0} pays {1} euros for each crate. "
        texts = (
            "".join(clauses.format(1000 + page, n) for n in range(30)) for page in range(pages)
        )
        file, times = File(files.pdf(*texts), ".pdf"), []
        for _ in range(_RUNS):
            started = time.process_time()
            for _ in range(repeats):
                read(file)
            times.append((time.process_time() - started) / repeats)
        return min(times)

    gc.set_threshold(2_000_000)  # as a worker's reading process does
    short, long = seconds(few, 10), seconds(few * 10, 1)  # equally long, so equally disturbed
    basis = f"{long:.2f} s against {short:.2f} s"
    yield Figure(f"Time for {few * 10:,} pages over that for {few}", long / short, basis, most=11)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--contracts", type=Path)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--samples", type=Path, nargs="+", default=[])
    parser.add_argument("--baseline", default=BASELINE, help="the commit to compare with")
    given = parser.parse_args()
    needed = [folder / "labels.jsonl" for folder in (given.contracts, given.tables) if folder]
    for path in [*needed, *(folder / "expected.tsv" for folder in given.samples)]:
        if not path.is_file():
            parser.error(f"{path.parent} has no {path.name}.")
    print("| Measure | Figure | Target | From |\n|---|---|---|---|")
    figures = [
        *(figure for folder in given.samples for figure in samples(folder)),
        *(tables(given.tables) if given.tables else ()),
        *(contracts(given.contracts, given.baseline) if given.contracts else ()),
        *growth(),
    ]
    print("\n".join(figure.row() for figure in figures))
    return int(not all(figure.met for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
