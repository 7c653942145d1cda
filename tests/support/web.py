"""Loopback stand-ins for the web: a server with routes, and a made-up site with its own search."""

import json
import re
from dataclasses import dataclass
from datetime import date
from urllib.parse import parse_qsl, urlsplit

from fpdf import FPDF

from support.server import LoopbackServer, QuietHandler

HTML = {"Content-Type": "text/html; charset=utf-8"}
TODAY = date.today().isoformat()


@dataclass
class Visit:
    target: str
    query: dict
    headers: dict
    body: object


class WebServer(LoopbackServer):
    """A route is (status, body, headers), or a function of the Visit and handler that gives one."""

    def __init__(self):
        super().__init__(_Handler)
        self.routes, self.visits = {}, []

    @property
    def targets(self):
        return [visit.target for visit in self.visits]


class _Handler(QuietHandler):
    def do_GET(self):
        parts, body = urlsplit(self.path), self.read_body()
        query, sent = dict(parse_qsl(parts.query)), json.loads(body) if body else None
        self.server.visits.append(visit := Visit(self.path, query, self.headers, sent))
        route = self.server.routes.get(parts.path, (404, b""))
        if reply := route(visit, self) if callable(route) else route:
            self.send(*reply)

    do_POST = do_GET


def html(title, body, published=""):
    dated = f'<meta property="article:published_time" content="{published}">' * bool(published)
    article = f"<article><h1>{title}</h1>{body}</article>"
    page = f"<head><title>{title}</title>{dated}</head><body>{article}</body>"
    return f"<!doctype html><html>{page}</html>".encode()


def paragraphs(*texts):
    return "".join(f"<p>{text}</p>" for text in texts)


class Site(WebServer):
    """30 made-up pages, and a search in SearXNG's form whose snippets hold no figure."""

    def __init__(self):
        super().__init__()
        self.listed = {}
        self.routes["/search"] = self._search
        self._add_weather()
        self._add_vendors()
        for number in range(30 - self.size):
            topic = _TOPICS[number % len(_TOPICS)]
            text = f"Our writers share thoughts on {topic}. Opinions differ, and needs vary."
            self.add(f"/blog/{number}", f"Notes on {topic}", paragraphs(text), "2025-05-05")

    @property
    def size(self):
        return len(self.routes) - 1

    def add(self, path, title, body, published="", *, listed=True):
        self.routes[path] = (200, html(title, body, published), HTML)
        if listed:
            self.listed[path] = title

    def _search(self, visit, _):
        asked = set(re.findall(r"\w{4,}", visit.query["q"].lower()))
        shared = {p: asked & set(re.findall(r"\w+", t.lower())) for p, t in self.listed.items()}
        best = sorted(filter(shared.get, shared), key=lambda path: -len(shared[path]))
        snippet = "Read all about it on our site."
        hits = [{"url": self.url + p, "title": self.listed[p], "content": snippet} for p in best]
        return 200, {"results": hits, "unresponsive_engines": []}

    def _add_weather(self):
        for path, city, day, sky, high in [
            ("/weather/archive", "San Francisco", "2021-07-04", "sunny", 88),
            ("/weather/sf", "San Francisco", TODAY, "foggy", 57),
            ("/weather/la", "Los Angeles", TODAY, "clear", 73),
        ]:
            said = f"The weather in {city} today is {sky}, with a high of {high} F."
            body = paragraphs(said, "Winds are light and from the west.")
            self.add(path, f"{city} weather", body, day)

    def _add_vendors(self):
        for path, vendor, day, price in [
            ("/alder/old", "Alderbox", "2021-03-01", 4),
            ("/alder/pricing", "Alderbox", "2026-09-01", 9),
            ("/birch/pricing", "Birchvault", "2026-08-15", 14),
        ]:
            said = f"{vendor} backup has a price of {price} USD per seat each month."
            body = paragraphs(said, "Invoices are sent by email, and you can cancel at any time.")
            self.add(path, f"{vendor} backup price", body, day)
        self.listed["/cedar/pricing"] = "Cedarsafe backup price"
        self.routes["/cedar/pricing"] = (403, b"Forbidden", HTML)
        link = 'All terms are in our <a href="files/sheet.pdf">price sheet</a>.'
        body = paragraphs("Cedarsafe keeps copies of your files in two places.", link)
        self.add("/cedar/", "Cedarsafe backup", body, "2026-06-01")
        self.routes["/cedar/files/sheet.pdf"] = (200, _sheet(), {"Content-Type": "application/pdf"})


_TOPICS = ("backup habits", "price lists", "weather apps", "gardening", "office chairs")


def _sheet():
    pdf = FPDF()
    pdf.set_font("Helvetica")
    for text in (
        "This made-up sheet gives the terms of Cedarsafe.",
        "Cedarsafe backup has a price of 11 USD per seat each month.",
    ):
        pdf.add_page()
        pdf.cell(text=text)
    return bytes(pdf.output())
