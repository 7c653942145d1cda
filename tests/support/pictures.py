"""Made-up pages that are pictures, and a scripted model that reads a figure from their colour."""

import io
import re

from fpdf import FPDF
from PIL import Image

from support.script import claims_in


def photo(shade, kind="PNG"):
    """A picture that "shows" the figure `shade`, as its amount of red."""
    Image.new("RGB", (600, 400), (shade, 90, 200)).save(saved := io.BytesIO(), kind)
    return saved.getvalue()


def scan(*shades):
    document = FPDF()
    for shade in shades:
        document.add_page()
        document.image(io.BytesIO(photo(shade)), 0, 0, document.w, document.h)
    return bytes(document.output())


def shown_in(picture):
    return round(picture.getpixel((picture.width // 2, picture.height // 2))[0], -1)


def seen(asked):
    """The figure in each picture, by the number under which it is shown."""
    numbers = re.findall(r"\[(\d+)\] \S+, page \d+:", asked.text)
    return dict(zip(map(int, numbers), map(shown_in, asked.pictures), strict=True))


def looking(asked):
    """Gives the column "fee" the highest figure that it sees, if that is over 10."""
    number, fee = max(seen(asked).items(), key=lambda pair: pair[1], default=(0, 0))
    given = {"sentences": [number], "value": str(fee)} if fee > 10 else {"value": ""}
    return {"cells": [{"column": "fee", **given}]}


def judging_by_sight(asked):
    """Supports every claim, and reads out the figures that the pictures show."""
    read = [{"figure": str(n), "words": str(n)} for n in seen(asked).values()]
    numbers = range(1, len(claims_in(asked)) + 1)
    return {"verdicts": [{"claim": n, "verdict": "supported", "figures": read} for n in numbers]}
