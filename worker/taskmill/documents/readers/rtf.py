"""This module edits an RTF file as `marking` describes."""

import re
from collections.abc import Iterator

from taskmill.documents.readers.gaps import Gaps, is_sizeable, may_cover_text
from taskmill.documents.readers.visibility.colours import TINY_POINTS, WHITE, Colour, alike

_RENAMED = {b"v": b"strike", b"deleted": b"strike", b"i": b"outl", b"super": b"i"}
_RENAMED[b"nosupersub"] = b"i0"
_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]+|\\'..|\\u-?\d+ ?|\\[\\{}])+)"
    rb"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d+)? ?|\\?.",
    re.DOTALL,
)
_RAW = re.compile(rb"(?<!\\)\\bin(\d+) ?")
_MARGIN = re.compile(rb"(header|footer)[lrf]?")
_NOT_TEXT = frozenset(
    re.findall(
        rb"\w+", b"fonttbl colortbl stylesheet info pict fldinst sp objdata listtable datafield"
    )
)
_OF_CHARACTERS = (b"cf", b"fs", b"highlight", b"chcbpat", b"cb")
_RESET_BY = {b"plain": (*_OF_CHARACTERS, b"cs"), b"pard": (b"cbpat", b"intbl", b"s")}
_TWIPS_A_POINT = 20

State = dict[bytes, int]  # the number of each control word that is in force


class _TableRow:
    """The colour number of each cell in the current row, and the cell that is being read."""

    def __init__(self) -> None:
        self.fills: list[int] = []
        self.cell = self._fill = 0

    def follow(self, word: bytes, number: int) -> None:
        if word == b"trowd":
            self.fills = []
        elif word in (b"clcbpat", b"clcbpatraw"):
            self._fill = number
        elif word == b"cellx":
            self.fills.append(self._fill)
            self._fill = 0
        elif word in (b"cell", b"row"):
            self.cell = self.cell + 1 if word == b"cell" else 0


class _Styles:
    """The colours of the style sheet. Programs differ on whether they apply them to the text."""

    def __init__(self) -> None:
        self._colours: dict[tuple[bytes, int], int] = {}

    def follow(self, closed: State, outer: State) -> None:
        """Note the style that a group defines, if it is one of the style sheet."""
        if b"stylesheet" in outer and (
            kind := next((k for k in (b"cs", b"s") if k in closed), b"")
        ):
            inherited = self._colours.get((kind, closed.get(b"sbasedon", -1)), 0)
            self._colours[kind, closed[kind]] = closed.get(b"cf", inherited)

    def colour(self, state: State) -> int:
        """Return the number of the colour that a text has from its styles alone, or else 0."""
        found = (self._colours.get((kind, state.get(kind, -1)), 0) for kind in (b"cs", b"s"))
        return 0 if b"cf" in state else next(filter(None, found), 0)


def marked(data: bytes, gaps: Gaps) -> bytes:
    """Return the file with its invisible text struck, and its headers and footers at its end."""
    data = _without_raw_bytes(data)
    data = re.sub(rb"\\([a-z]+|\\)", lambda found: b"\\" + _RENAMED.get(found[1], found[1]), data)
    body: list[bytes] = []
    margins: list[tuple[bytes, list[bytes]]] = []
    inside = 0  # the depth of the header or footer that is being read
    for token, word, depth in _tokens(data, gaps):
        if not inside and (margin := _MARGIN.fullmatch(word)):
            inside = depth
            margins.append((margin[1], []))
        elif inside and depth >= inside:
            margins[-1][1].append(token)
        else:
            inside = 0
            body.append(token)
    added = b"".join(
        rb"\par\pard\plain{\uc0\u-8192 %s\par}{%s\par}" % margin
        for margin in dict.fromkeys((kind, b"".join(tokens)) for kind, tokens in margins)
    )
    start, brace, end = b"".join(body).rpartition(b"}")
    return start + added + brace + end


def _without_raw_bytes(data: bytes) -> bytes:
    """Return the file with its raw bytes in hexadecimal, so that they can't be taken for markup."""
    parts, at = [], 0
    while found := _RAW.search(data, at):
        end = found.end() + int(found[1])
        parts += [data[at : found.start()], b" ", data[found.end() : end].hex().encode()]
        at = end
    return b"".join([*parts, data[at:]])


def _tokens(data: bytes, gaps: Gaps) -> Iterator[tuple[bytes, bytes, int]]:
    """Yield each token as it is to be written, with its control word and the depth after it."""
    colours = _colours(data)
    has_drawings = bool(re.search(rb"\\(?:shp|background|do)\b", data))
    stack: list[State] = [{}]
    row, styles = _TableRow(), _Styles()
    for found in _TOKEN.finditer(data):
        token, word, state = found[0], found["word"] or b"", stack[-1]
        if token == b"{":
            stack.append(state.copy())
        elif token == b"}" and len(stack) > 1:
            styles.follow(stack[-1], stack[-2])
            token += _noted(stack.pop(), stack[-1], gaps)
        elif word:
            state[word] = number = int(found["number"] or 1)
            for name in _RESET_BY.get(word, ()):
                state.pop(name, None)
            row.follow(word, number)
        elif found["text"] and token.strip() and state.keys().isdisjoint(_NOT_TEXT):
            behind = [state.get(name, 0) for name in (*_OF_CHARACTERS[2:], b"cbpat")]
            behind += row.fills[row.cell : row.cell + 1] if b"intbl" in state else []
            ground = next(filter(None, map(colours.get, behind)), None)
            blends_in = alike(colours.get(state.get(b"cf", 0)), ground or WHITE)
            is_unsure = has_drawings or (
                b"intbl" in state and (row.cell >= len(row.fills) or b"ts" in state)
            )
            if blends_in and not ground and is_unsure:
                gaps.doubt(token.decode("cp1252", "replace"))
            elif blends_in or state.get(b"fs", 24) <= 2 * TINY_POINTS:
                token = rb"{\strike %s}" % token
            elif alike(colours.get(styles.colour(state)), ground or WHITE):
                gaps.doubt(token.decode("cp1252", "replace"))
        yield token, word, len(stack)


def _noted(closed: State, outer: State, gaps: Gaps) -> bytes:
    """Note the picture or shape that a group holds, and return any words that stand for it."""
    if b"shpwr" in closed and b"shpwr" not in outer and _is_in_front(closed):
        gaps.doubt_what_is_covered()
    if b"pict" in closed and b"pict" not in outer and _is_a_figure(closed):
        return b"{ %s }" % gaps.picture().encode()
    return b""


def _is_a_figure(state: State) -> bool:
    if b"nonshppict" in state or b"sp" in state or any(map(_MARGIN.fullmatch, state)):
        return False
    width, height = (
        state.get(b"pic%sgoal" % side, 0) * state.get(b"picscale" + axis, 100) / 100
        for side, axis in ((b"w", b"x"), (b"h", b"y"))
    )
    return is_sizeable(width / _TWIPS_A_POINT, height / _TWIPS_A_POINT)


def _is_in_front(shape: State) -> bool:
    """Return whether a shape floats over the body, with no text flowing around it."""
    width, height = (
        (shape.get(b"shp" + end, 0) - shape.get(b"shp" + start, 0)) / _TWIPS_A_POINT
        for start, end in ((b"left", b"right"), (b"top", b"bottom"))
    )
    is_apart = shape.get(b"shpfblwtxt") or any(map(_MARGIN.fullmatch, shape))
    return shape[b"shpwr"] == 3 and not is_apart and may_cover_text(width, height)


def _colours(data: bytes) -> dict[int, Colour]:
    table = re.search(rb"\\colortbl([^}]*)", data)
    entries = table[1].split(b";") if table else []
    channels = (re.findall(rb"\\(?:red|green|blue)(\d+)", entry) for entry in entries)
    return {at: tuple(map(int, found)) for at, found in enumerate(channels) if len(found) == 3}
