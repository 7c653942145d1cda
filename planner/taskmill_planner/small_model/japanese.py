"""Short answers in Japanese, where a small model retells the sentence instead of giving the term.

Hiragana carry the grammar, so what stands between them is, near enough, a noun phrase.
"""

import re
import unicodedata

_HIRAGANA = "\u3041-\u309f"
_NOUN = re.compile(rf"[^{_HIRAGANA}\s、。，「」『』（）()\[\]：:；#]{{2,}}")
_WHICH = re.compile(r"何|誰|なに|だれ|どこ|いつ|どの|どんな|どれ|いくら|いくつ|は[。？]?$")
_OPEN = re.compile(r"なぜ|何故|どう|どのよう|どちら|理由|方法|違い|とは|すべて|全て")
_LONGEST_TERM = 15  # characters, if some are hiragana


def nouns(text: str) -> list[str]:
    return _NOUN.findall(text)


def wants_a_noun(question: str) -> bool:
    """As against a reason, a method, a list, or yes or no."""
    return _has_hiragana(question) and bool(_WHICH.search(question)) and not _OPEN.search(question)


def is_a_term(answer: str, question: str, text: str) -> bool:
    """Whether it is in the text, and is neither a sentence nor the question's own words."""
    answer, question, text = (unicodedata.normalize("NFKC", s) for s in (answer, question, text))
    if answer in question or not all(part in text for part in re.split(r"[、,]\s?", answer)):
        return False
    retells = len(answer) > _LONGEST_TERM or any(noun in question for noun in nouns(answer))
    return not (retells and _has_hiragana(answer))


def _has_hiragana(text: str) -> bool:
    return bool(re.search(f"[{_HIRAGANA}]", text))
