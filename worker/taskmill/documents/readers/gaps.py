"""This module collects what a reader couldn't read or decide, and words it for the report."""

import io
import re
from dataclasses import dataclass, field

from PIL import Image

from taskmill.documents.extract import Extract
from taskmill_planner.text.strings import one_line

PICTURE_NOTE = re.compile(r"\[(?:Picture|Chart), not read[^\]]*\]")
UNREAD_PICTURES = "its pictures or charts weren't read; to have them read, save it as PDF"
EMU_A_POINT = 12700
_POINTS = {"pt": 1, "px": 0.75, "": 0.75, "in": 72, "cm": 28.35, "mm": 2.835, "pc": 12}
_POINTS |= {"em": 12, "rem": 12, "vw": 10, "vh": 6}
_LENGTH = re.compile(r"(-?\d*\.?\d+)([a-z]*)")


@dataclass
class Gaps:
    problems: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # doubts that concern no particular text

    def picture(self, description: str = "", kind: str = "Picture") -> str:
        """Note a picture that isn't read, and return the words that stand at its place."""
        self.problems.append(UNREAD_PICTURES)
        description = one_line(description).replace("]", ")")[:150].rstrip(".")
        return f"[{kind}, not read{': ' if description else ''}{description}]"

    def doubt(self, text: str) -> None:
        """Note text that is kept although it may be invisible."""
        if text.strip():
            self.doubts.append(one_line(text)[:60])

    def doubt_what_is_covered(self) -> None:
        """Note that a picture or shape lies over the text, and may hide some that was read."""
        self.cautions.append(
            "a picture or shape lies over its text, and any text under it was read"
        )

    def doubt_a_style_sheet(self) -> None:
        """Note that a web page links to a style sheet that isn't at hand."""
        self.cautions.append("its linked style sheet wasn't applied, so any text it hides was read")

    def extract(self) -> Extract:
        examples = ", ".join(f"“{text}”" for text in list(dict.fromkeys(self.doubts))[:3])
        guess = f"text that may be invisible on the page was read, such as {examples}"
        return Extract(
            problems=tuple(dict.fromkeys(self.problems)),
            assumptions=(*[guess] * bool(examples), *dict.fromkeys(self.cautions)),
        )


def points(length: str | None) -> float | None:
    """Return a length of CSS or ODF, such as "2cm", in points, or None if it isn't absolute."""
    found = _LENGTH.fullmatch((length or "").strip())
    return float(found[1]) * _POINTS[found[2]] if found and found[2] in _POINTS else None


def is_sizeable(width: float | None, height: float | None) -> bool:
    """Return whether a picture of this size in points is larger than a logo or a banner."""
    return (width or 0) >= 180 and (height or 0) >= 100


def may_cover_text(width: float | None, height: float | None) -> bool:
    """Return whether a shape of this size in points could hide a figure, as a line can't."""
    return min(width or 0, height or 0) >= 6


def is_opaque(picture: bytes) -> bool:
    """Return whether a picture is known to have no transparent part."""
    try:
        with Image.open(io.BytesIO(picture), formats=("JPEG", "PNG", "GIF", "BMP")) as image:
            return not image.has_transparency_data
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def natural_size(picture: bytes) -> tuple[float, float]:
    """Return a picture's own size in points. One that can't be opened is judged by its bytes."""
    try:
        with Image.open(io.BytesIO(picture)) as image:
            return image.width * _POINTS["px"], image.height * _POINTS["px"]
    except (OSError, ValueError, Image.DecompressionBombError):
        return len(picture) / 100, len(picture) / 100
