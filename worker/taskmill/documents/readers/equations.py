"""This module turns an equation's LaTeX into a line that a person can read, such as V=πr^2h."""

import re

from pylatexenc.latex2text import LatexNodes2Text

_CONVERTER = LatexNodes2Text()
_PIECE = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)
_FUNCTION = re.compile(r"\\(?:arc)?(?:sin|cos|tan|log|ln|exp|lim|max|min)h?\b")


def readable(latex: str) -> str:
    spaced = _FUNCTION.sub(r"{ }\g<0>{ }", latex.replace(r"\atop", r"\text{ over }"))
    return str(_CONVERTER.latex_to_text(_bracketed(spaced))).strip()


def _bracketed(latex: str) -> str:
    """Return the LaTeX with brackets around the compound parts of fractions, powers and indices.

    On one line, a sum needs brackets to stay above a fraction's bar, or in a power.
    """
    groups = [""]  # the text of each brace group that is still open
    owed = [0]  # for each open group, how many of its next groups are such operands
    for piece in _PIECE.findall(latex):
        if piece == "{":
            groups.append("")
            owed.append(0)
        elif piece == "}" and len(groups) > 1:
            inner = groups.pop()
            owed.pop()
            is_simple = re.fullmatch(r"[\d.]+|\w|\\[a-zA-Z]+", inner.strip())
            groups[-1] += f"{{({inner})}}" if owed[-1] and not is_simple else f"{{{inner}}}"
            owed[-1] = max(0, owed[-1] - 1)
        else:
            groups[-1] += piece
            owed[-1] = {r"\frac": 2, "^": 1, "_": 1}.get(piece, 0)
    return "".join(groups)
