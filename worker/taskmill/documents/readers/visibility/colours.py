"""This module reads colours, and says whether text stands out from its ground.

None stands for what isn't one known colour, such as a picture. Text on that counts as visible.
"""

import colorsys
import re
from typing import Any

from PIL import ImageColor

Colour = tuple[int, ...]  # red, green and blue, from 0 to 255
Theme = dict[str, Colour | None]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
TINY_POINTS = 2  # text of this size or less can't be read
_SAME = 16  # the most that each channel differs between colours that look alike


def colour(text: str | None) -> Colour | None:
    """Return the opaque colour that is written as in CSS, or in bare hexadecimal digits."""
    text = re.sub(r"(?<=[\d%]) +(?:/ *)?(?=[\d.])", ",", (text or "").strip())
    text = re.sub(r"^(rgb|hsl)a?(\((?:[^,]*,){2}[^,]*), *1(?:\.0*)?\)$", r"\1\2)", text)
    try:
        found = ImageColor.getrgb(f"#{text}" if re.fullmatch(r"[\da-fA-F]{6}", text) else text)
    except ValueError:
        return None
    return found[:3] if found[3:] in ((), (255,)) else None


def alike(ink: Colour | None, ground: Colour | None) -> bool:
    if ink is None or ground is None:
        return False
    return all(abs(a - b) <= _SAME for a, b in zip(ink, ground, strict=True))


def lightened(base: Colour | None, factor: float, offset: float) -> Colour | None:
    """Return the colour with its lightness multiplied by `factor` and raised by `offset`."""
    if base is None:
        return None
    hue, light, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in base))
    changed = colorsys.hls_to_rgb(hue, min(1, light * factor + offset), saturation)
    return tuple(round(channel * 255) for channel in changed)


def theme_of(root: Any) -> Theme:
    """Return the colours of an Office theme by their names, such as "lt1"."""
    slots = () if root is None else root.iterfind("{*}themeElements/{*}clrScheme/*")
    return {local_name(slot): drawn_colour(slot, {}) for slot in slots}


def drawn_colour(holder: Any, theme: Theme) -> Colour | None:
    """Return the colour within a DrawingML element, such as a solid fill."""
    if holder is None or not len(holder):
        return None
    given = holder[0]
    value = given.get("lastClr") or given.get("val")
    changes = {local_name(change): change.get("val", "") for change in given}
    if changes.get("alpha") == "100000":
        del changes["alpha"]
    if changes.keys() - {"lumMod", "lumOff"} or not all(map(str.isdecimal, changes.values())):
        return None
    base = theme.get(value) if local_name(given) == "schemeClr" else colour(value)
    return lightened(
        base, int(changes.get("lumMod", 100_000)) / 1e5, int(changes.get("lumOff", 0)) / 1e5
    )


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def blanked(text: str | None) -> str:
    """Return what stands in place of invisible text, so that its neighbours stay apart."""
    return " " if text and text != text.strip() else ""
