"""Serve a folder's pages on loopback, as a site with a search engine in SearXNG's form.

    .venv/bin/python benchmarks/offline_web.py FOLDER

It prints the variables that point Taskmill at it. Each line of FOLDER/pages.jsonl.gz has a path, a
title and a text. In that, a line that starts with "## " is a heading, and [label](/path) a link.
"""

import argparse
import gzip
import json
import re
import sqlite3
import sys
import threading
from contextlib import suppress
from html import escape
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.web import HTML, Visit, WebServer, html

_HITS = 10
_LINK = re.compile(r"\[([^]]+)]\((/\S*?)\)")
_BEST = """SELECT path, title, snippet(pages, 2, '', '', ' … ', 40) FROM pages
    WHERE pages MATCH ? ORDER BY bm25(pages, 0, 8, 1) LIMIT ?"""


class OfflineWeb(WebServer):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE pages USING fts5(path UNINDEXED, title, text, tokenize=porter)"
        )
        self._lock = threading.Lock()
        self.routes["/search"] = self._search
        with gzip.open(folder / "pages.jsonl.gz", "rt", encoding="utf-8") as lines:
            for page in map(json.loads, lines):
                self._add(quote(page["path"]), page["title"], page["text"])

    @property
    def variables(self) -> dict[str, str]:
        return {
            "SEARXNG_URL": self.url,
            "TASKMILL_SEARCH_PROVIDERS": "searxng",
            "TASKMILL_SEARCH_INTERVAL": "0.01s",
            "TASKMILL_ALLOW_PRIVATE_URLS": "true",
        }

    def _add(self, path: str, title: str, text: str) -> None:
        lines = _LINK.sub(r'<a href="\2">\1</a>', escape(text, quote=False)).splitlines()
        body = [f"<h2>{s[3:]}</h2>" if s.startswith("## ") else f"<p>{s}</p>" for s in lines]
        self.routes[path] = (200, html(escape(title), "".join(body)), HTML)
        self._index.execute(
            "INSERT INTO pages VALUES (?, ?, ?)", (path, title, _LINK.sub(r"\1", text))
        )

    def _search(self, visit: Visit, _: object) -> tuple[int, dict]:
        any_word = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", visit.query["q"]))
        with self._lock:
            best = self._index.execute(_BEST, (any_word or '""', _HITS)).fetchall()
        hits = [{"url": self.url + path, "title": t, "content": text} for path, t, text in best]
        return 200, {"results": hits}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    web = OfflineWeb(parser.parse_args().folder)
    print("export", *(f"{name}={value}" for name, value in web.variables.items()), flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
