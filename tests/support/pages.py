"""The manual's pages and their blocks of code."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for pattern in ("*.md", "docs/*.md", "examples/*.md")
    for path in sorted(ROOT.glob(pattern))
}


def blocks(page, language):
    """All but those under a comment such as <!-- not run: it needs Docker -->."""
    found = re.findall(rf"(?m)(<!-- not run: .+ -->\n)?^```{language}\n((?s:.*?))^```", PAGES[page])
    return [code for excuse, code in found if not excuse]
