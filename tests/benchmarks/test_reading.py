"""The reading benchmark tells right readings from wrong ones."""

import json

import pytest

import pdf_tables
import reading
from support import files
from support.readings import SAMPLES

ROWS = [["Site", "In", "Out"], ["Mill", "12", "34"]]


def labelled(folder, **label):
    (folder / "docs").mkdir()
    (folder / "labels.jsonl").write_text(json.dumps({"source": "a.pdf", **label}))
    return folder / "docs/a.pdf"


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [
        (["| Site: Mill | In: 12 | Out: 34 |"], (True, True, [])),
        (["| Mill | 12 | 34 |"], (True, True, [])),
        (["| Site: Mill | Out: 12 | 34 |"], (True, True, ["Out: 12"])),
        (["Mill 12 34"], (True, False, [])),
        (["Mill", "| 12 | 34 |"], (False, False, [])),
    ],
)
def test_a_row_is_scored_as_whole_apart_and_rightly_labelled(tmp_path, quotes, expected):
    labelled(tmp_path, page=1, rows=ROWS)
    (row,) = pdf_tables.scored(tmp_path, {("a.pdf", 1): quotes})
    assert (row.is_whole, row.is_apart, row.mislabelled) == expected


def test_the_rows_of_a_file_are_measured(tmp_path):
    rows = [["Depot", "Mileage", "Vans"], ["Northgate", "18,250", "4"], ["Absent", "1", "2"]]
    path = labelled(tmp_path, page=1, rows=rows)
    path.write_bytes((SAMPLES / "glued-figures.pdf").read_bytes())
    assert [figure.value for figure in reading.tables(tmp_path)] == [50, 50, 0]


def test_a_sample_that_is_misread_or_has_no_check_is_counted(tmp_path):
    (tmp_path / "expected.tsv").write_text("file\ntight-words.pdf\npage-break.pdf\nnew.pdf\n")
    for name in ("tight-words.pdf", "page-break.pdf"):
        (tmp_path / name).write_bytes(files.pdf("The tenant may not sublet the premises."))
    (figure,) = reading.samples(tmp_path)
    assert figure.basis == "of 3 tight-words.pdf new.pdf"
