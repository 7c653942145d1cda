"""This module reads subtitles and transcripts.

A sentence is quoted whole, under the time at which it starts.
"""

import html
import re
from bisect import bisect_right
from itertools import accumulate, groupby
from typing import NamedTuple

from taskmill.documents.extract import Extract
from taskmill.documents.outline import tidy
from taskmill.documents.tables.rows import Line, line_passages
from taskmill_planner.text.sentences import sentence_spans

_CUE = re.compile(r"^((?:\d+:)?\d+:\d\d)[.,]\d+ +--> .*\n((?:.+\n?)*)", re.MULTILINE)
_VOICE = re.compile(r"<v[.\w]* ([^>]+)>")
_MARKUP = re.compile(r"<[^>\n]*>|\{\\[^}\n]*\}")


class _Said(NamedTuple):
    time: str
    speaker: str
    text: str


def read(text: str) -> Extract:
    lines: list[Line] = []
    for speaker, turn in groupby(_said(text), lambda said: said.speaker):
        parts = list(turn)
        speech = " ".join(part.text for part in parts)
        ends = list(accumulate(len(part.text) + 1 for part in parts))
        label = f"{speaker}: " if speaker else ""
        for start, end in sentence_spans(speech):
            lines.append((parts[bisect_right(ends, start)].time, label + speech[start:end]))
    return Extract(passages=tuple(line_passages(lines)))


def _said(text: str) -> list[_Said]:
    found: list[_Said] = []
    for time, cue in _CUE.findall(text):
        speaker = ""
        for line in cue.splitlines():
            if voice := _VOICE.search(line):
                speaker = tidy(voice[1])
            words = tidy(html.unescape(_MARKUP.sub("", line)))
            # Captions that roll up show each line again in the next cue.
            if words and (not found or (speaker, words) != found[-1][1:]):
                found.append(_Said(time, speaker, words))
    return found
