"""A made-up directory of mills on loopback, and a scripted model that finds and tabulates them.

Mill 3 was once called Old Wheel. Every fourth mill is not organic, and mill 5 doesn't say.
"""

import re

from support.script import answer, cite, design
from support.web import HTML, WebServer, html, paragraphs

OBJECTIVE = "Find every organic mill, with its price."
DESIGN = design(
    "price:number",
    name="mills",
    rows="found",
    thing="mill",
    searches=["directory of mills"],
    condition="Is it organic?",
)


def is_organic(number):
    return number % 4 != 0 and number != 5


class Directory(WebServer):
    def __init__(self, mills, a_page=5):
        super().__init__()
        self.routes["/search"] = self._search
        self.list_mills(mills, a_page)

    def list_mills(self, mills, a_page):
        for first in range(1, mills + 1, a_page):
            listed = range(first, min(first + a_page, mills + 1))
            links = [f'<a href="/mills/{n}">Mill {n}.</a>' for n in listed]
            if first + a_page <= mills:
                links.append(f'<a href="/list/{first + a_page}">Next page</a>')
            self.add(f"/list/{first}", "Directory of mills", *links)
        for n in range(1, mills + 1):
            said = [f"Mill {n} charges {100 + n} euros a tonne."]
            said += [f"It is {'' if is_organic(n) else 'not '}organic."] * (n != 5)
            said += ["Mill 3 was once called Old Wheel."] * (n == 3)
            self.add(f"/mills/{n}", f"Mill {n}", *said)
        self.add("/guild", "The guild's list", "Old Wheel.", "MILL 1.", "Mill 2.")

    def add(self, path, title, *texts):
        self.routes[path] = (200, html(title, paragraphs(*texts)), HTML)

    def _search(self, visit, _):
        query = visit.query["q"]
        pages = {
            "directory": ("/list/1", "Directory of mills", "All of them, page by page."),
            "guild": ("/guild", "The guild's list", "Our members."),
            "Old Wheel": (
                "/mills/3",
                "Mill 3",
                "Mill 3 was once called Old Wheel. It is organic. It charges 103 euros a tonne.",
            ),
        }
        hits = [
            {"url": self.url + path, "title": title, "content": snippet}
            for words, (path, title, snippet) in pages.items()
            if words in query
        ]
        hits = hits or [{"url": f"{self.url}/about", "title": "About", "content": "We like flour."}]
        return 200, {"results": hits, "unresponsive_engines": []}


def listing(asked):
    """Lists the mills that a text names, and follows lists and next pages."""
    text, _, linked = asked.messages[-1][1].partition("Links:\n")
    links = {label: int(n) for n, label in re.findall(r"^(\d+)\. (.*?)\.? <", linked, re.MULTILINE)}
    names = dict.fromkeys(re.findall(r"Mill \d+|MILL \d+|Old Wheel", text))
    return {
        "items": [{"name": name, "link": links.get(name, 0)} for name in names],
        "follow": [n for label, n in links.items() if re.search("Next|Directory|list", label)],
    }


def is_for_a_row(asked):
    return "Fill in one row" in asked.text


def looking_up(asked):
    """Fills in a mill's row from what it is shown at first."""
    lines = []
    if "once called" in asked.text:
        lines.append(f"its names: Mill 3; Old Wheel {cite(asked, 'once called')}")
    if "It is not organic" in asked.text:
        return answer(f"qualifies: false {cite(asked, 'not organic')}")
    if "It is organic" not in asked.text:
        return answer("qualifies:")
    lines.append(f"qualifies: true {cite(asked, 'is organic')}")
    price = re.search(r"charges (\d+)", asked.text)  # which a small window may cut off
    lines.append(f"price: {price[1]} {cite(asked, 'charges')}" if price else "price:")
    return answer("\n".join(lines))
