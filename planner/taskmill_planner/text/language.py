"""Which language a text is in, and the few phrases that code adds to a report."""

import re
from typing import NamedTuple

_SCRIPTS = {
    "ja": "\u3040-\u30ff",
    "ko": "\uac00-\ud7af",
    "zh": "\u4e00-\u9fff",
    "ru": "\u0400-\u04ff",
    "other": "\u0370-\u03ff\u0530-\u1cff",
}
_COMMON_WORDS = {
    "en": "the of and is are was to in what which who how for our with a",
    "de": "der die das und ist sind von wie wer welche ein eine für mit wir im den über",
    "es": "el la los las y es son de del qué cuál cuánto quién un una para con en sobre",
    "fr": "le la les et est sont de des du quel quelle qui un une pour avec combien sur",
    "it": "il lo gli la e è sono di del della quale chi un una per con che quanto",
    "pt": "o os as e é são de do da qual quem um uma para com em quanto sobre",
}
_NAMES = {
    "en": "English",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "pt": "Portuguese",
    "ru": "Russian",
    "ja": "Japanese",
    "ko": "Korean",
    "zh": "Chinese",
}


class Phrases(NamedTuple):
    sources: str
    unverified: str
    no_evidence: str
    nothing_done: str
    gaps: str
    unread: str
    obstacles: str
    published: str
    retrieved: str
    extracts: str
    verdict: str


_PHRASES = {
    "en": Phrases(
        "Sources",
        "unverified",
        "No evidence was found in the available sources.",
        "The work stopped before it had a result.",
        "Not established",
        "Files that could not be read",
        "What could not be reached",
        "published",
        "retrieved",
        "What the sources say, in their own words.",
        "A recommendation, which takes a larger model",
    ),
    "de": Phrases(
        "Quellen",
        "nicht belegt",
        "In den verfügbaren Quellen wurden keine Belege gefunden.",
        "Die Arbeit endete, bevor ein Ergebnis vorlag.",
        "Nicht geklärt",
        "Nicht lesbare Dateien",
        "Nicht erreichbar",
        "veröffentlicht",
        "abgerufen",
        "Was die Quellen sagen, in ihren eigenen Worten.",
        "Eine Empfehlung; dafür ist ein größeres Modell nötig",
    ),
    "es": Phrases(
        "Fuentes",
        "sin verificar",
        "No se encontraron pruebas en las fuentes disponibles.",
        "El trabajo se detuvo antes de obtener un resultado.",
        "Sin resolver",
        "Archivos que no se pudieron leer",
        "Lo que no se pudo consultar",
        "publicado",
        "consultado",
        "Lo que dicen las fuentes, con sus propias palabras.",
        "Una recomendación, que requiere un modelo mayor",
    ),
    "fr": Phrases(
        "Sources",
        "non vérifié",
        "Aucune preuve n'a été trouvée dans les sources disponibles.",
        "Le travail s'est arrêté avant d'aboutir.",
        "Points non établis",
        "Fichiers illisibles",
        "Ce qui était inaccessible",
        "publié",
        "consulté",
        "Ce que disent les sources, dans leurs propres mots.",
        "Une recommandation, qui demande un modèle plus grand",
    ),
    "it": Phrases(
        "Fonti",
        "non verificato",
        "Non sono state trovate prove nelle fonti disponibili.",
        "Il lavoro si è fermato prima di avere un risultato.",
        "Punti non accertati",
        "File illeggibili",
        "Ciò che non era raggiungibile",
        "pubblicato",
        "consultato",
        "Ciò che dicono le fonti, con le loro parole.",
        "Una raccomandazione, che richiede un modello più grande",
    ),
    "pt": Phrases(
        "Fontes",
        "não verificado",
        "Não foram encontradas evidências nas fontes disponíveis.",
        "O trabalho parou antes de chegar a um resultado.",
        "Pontos em aberto",
        "Arquivos que não puderam ser lidos",
        "O que não pôde ser acessado",
        "publicado",
        "acessado",
        "O que dizem as fontes, nas suas próprias palavras.",
        "Uma recomendação, que exige um modelo maior",
    ),
    "ru": Phrases(
        "Источники",
        "не подтверждено",
        "В доступных источниках подтверждений не найдено.",
        "Работа остановлена до получения результата.",
        "Не установлено",
        "Непрочитанные файлы",
        "Что было недоступно",
        "опубликовано",
        "получено",
        "Что говорят источники, их собственными словами.",
        "Рекомендация: для неё нужна более крупная модель",
    ),
    "ja": Phrases(
        "出典",
        "未検証",
        "参照できる資料に根拠は見つかりませんでした。",
        "結果が得られる前に作業が終了しました。",
        "確認できなかった点",
        "読み込めなかったファイル",
        "アクセスできなかったもの",
        "公開",
        "取得",
        "資料の記述をそのまま抜き出しました。",
        "推奨案（より大きなモデルが必要です）",
    ),
    "ko": Phrases(
        "출처",
        "미확인",
        "참조할 수 있는 자료에서 근거를 찾지 못했습니다.",
        "결과를 얻기 전에 작업이 중단되었습니다.",
        "확인하지 못한 사항",
        "읽지 못한 파일",
        "접속하지 못한 대상",
        "게시",
        "조회",
        "자료의 내용을 그대로 발췌했습니다.",
        "추천안(더 큰 모델이 필요합니다)",
    ),
    "zh": Phrases(
        "来源",
        "未经核实",
        "在现有资料中未找到依据。",
        "工作在得出结果之前已停止。",
        "未能确认的事项",
        "无法读取的文件",
        "无法访问的内容",
        "发布",
        "获取",
        "以下是资料的原文摘录。",
        "建议（需要更大的模型）",
    ),
}


def script_of(text: str) -> str:
    """The main script: "latin", or a key of `_SCRIPTS`. Names in another script don't sway it."""
    if text.isascii():
        return "latin"
    counts = {name: len(re.findall(f"[{chars}]", text)) for name, chars in _SCRIPTS.items()}
    if counts["ja"]:
        counts["ja"] += counts.pop("zh")
    name = max(counts, key=counts.__getitem__)
    letters_a_word = 2 if name in ("ja", "zh", "ko") else 5
    latin_words = len(re.findall("[A-Za-z]+", text))
    return name if counts[name] and counts[name] / letters_a_word >= latin_words else "latin"


def language_of(text: str) -> str:
    """A language code; English unless there is good reason to think otherwise."""
    if (script := script_of(text)) != "latin":
        return script
    first, *rest = [word.strip("¿¡?!,.:;") for word in text.split()] or [""]
    found = [first.lower(), *(word for word in rest if word.islower())]  # the others are names
    hits = {code: sum(w in listed.split() for w in found) for code, listed in _COMMON_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    accented = any(not word.isascii() for word in found)
    return best if hits[best] + accented >= 2 else "en"


def language_name(code: str) -> str | None:
    return _NAMES.get(code)


def same_script(one: str, other: str) -> bool:
    scripts = {script_of(one), script_of(other)}
    return len(scripts) == 1 or scripts == {"ja", "zh"}  # a Japanese title may be all kanji


def phrases_for(objective: str) -> Phrases:
    return _PHRASES.get(language_of(objective), _PHRASES["en"])
