"""public-api.txt lists the names that the user docs show. One goes only with an upgrade step."""

from pathlib import Path

from support.surface import surface

PROMISED = set(Path(__file__).with_name("public-api.txt").read_text().splitlines())


def test_all_that_was_promised_is_there():
    assert sorted(PROMISED - set(surface())) == []


def test_nothing_is_public_by_accident():
    assert sorted(set(surface()) - PROMISED) == []
