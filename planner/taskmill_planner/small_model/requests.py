"""What kind of deliverable an objective asks for, where its words tell. For small models."""

import re

from taskmill_planner.text.language import language_of
from taskmill_planner.text.words import is_question, sentences, terms

_MOST_ASPECTS = 6
_ORDERS_A_REPORT = re.compile(
    r"^(?:please |(?:can|could|would) you (?:please )?)?(?:compare|contrast|summari[sz]e|brief"
    r"|(?:write|draft|prepare|give|make)\b.{0,40}\b(?:report|brief|article|notes|memo|profile)"
    r"|put together|pull together|go through|review|outline|explain|describe"
    r"|recommend|report|research|assess|evaluate|lay out|(?:tell|walk) (?:me|us) (?:about|through)"
    r"|(?:catch|bring) (?:me|us) up|vergleiche?|fasse?|compara|comparez"
    r"|r[ée]sumez?)\b"
    r"|(?:まとめ|要約し|比較し|整理し|説明し|報告し|作成し)(?:て|なさい)|总结|比较一下|요약해",
    re.IGNORECASE,
)
_NAMES_A_REPORT = re.compile(
    r"\b(?:timeline|chronology|briefing|overview|summary|comparison|recommendation|rundown)\b",
    re.IGNORECASE,
)
_OPEN_QUESTION = re.compile(
    r"\b(?:(?:i|we) (?:need to |should )?know|pros and cons|what(?:'s| has)? happened"
    r"|how (?:do|does) .*\b(?:compare|differ|stack up|measure up)|where (?:do|does) .* stand)\b",
    re.IGNORECASE,
)
_WANTS_A_FACT = re.compile(
    r"[?？]|\b(?:who|whom|whose|what|when|where|which|why|how (?:many|much|long|old|far)|whether)\b"
    r"|^(?:please )?(?:find|name|state|identify|look up|check|is|are|was|were|do|does|did)\b",
    re.IGNORECASE,
)
_LEAST_WORDS_IN_A_BRIEF = 8
_VERDICT = re.compile(
    r"\bwhich\b[^.?!]*\b(?:should (?:i|we)|(?:i|we) should|best for (?:me|us|our|my))\b"
    r"|\bshould (?:i|we)\b[^.?!]*\bor\b|\brecommend(?:ation)?\b(?! (?:by|of|from)\b)|\badvise\b"
    r"|おすすめ|どれを選",
    re.IGNORECASE,
)
_OWN_WORK = re.compile(
    r"^(?:please |help me )?(?:write|draft|make|prepare|suggest|create|give me|put together)"
    r" (?:[\w-]+ ){0,4}(?:plan|checklist|agenda|e-?mail|letter|speech|ideas|poem|haiku|story)\b"
    r"|^plan\b|(?:計画|俳句|メール|案)を(?:書|作|立て|考え)",
    re.IGNORECASE,
)
_TIMELINE = re.compile(
    r"timeline|chronolog|sequence of events|(?:in|date) order|時系列|年表|时间线", re.IGNORECASE
)
_LIST = re.compile(
    r"(?:[:：]| [-–—] |\b(?:on|covering|including|in terms of)\s|について、)(?P<items>[^:：]+)$"
)


def asks_for_a_report(request: str, *, can_act: bool = False) -> bool:
    """As against a question with a short answer.

    Reports are asked for in endless ways, so a long request that asks nothing is taken for one,
    unless the user has given tools that could carry it out.
    """
    is_long = len(request.split()) >= _LEAST_WORDS_IN_A_BRIEF and language_of(request) == "en"
    return bool(
        (is_long and not can_act and not _WANTS_A_FACT.search(request))
        or any(_ORDERS_A_REPORT.search(sentence) for sentence in sentences(request))
        or (_NAMES_A_REPORT.search(request) and not is_question(request))
        or _OPEN_QUESTION.search(request)
        or asks_for_a_verdict(request)
    )


def asks_for_a_verdict(request: str) -> bool:
    personal = re.search(r"\b(?:i|we|us|me|our|my|you)\b", request, re.IGNORECASE)
    return bool(_VERDICT.search(request) and (personal or not is_question(request)))


def asks_for_own_work(request: str) -> bool:
    """Something to be thought up, rather than looked up."""
    return bool(_OWN_WORK.search(request))


def asks_for_a_timeline(request: str) -> bool:
    return bool(_TIMELINE.search(request))


def aspects(request: str) -> list[str]:
    """The points that it lists at its end, each with what comes before the list."""
    listed = _LIST.search(request[:1000])
    if not listed:
        return []
    items = [item for item in re.split(r"[,;、，]| and ", listed["items"]) if terms(item)]
    subject = request[: listed.start()]
    return [f"{item.strip(' .?')}: {subject}" for item in items[:_MOST_ASPECTS] if len(items) > 1]
