"""This module opens the files that a row of a table is read from."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from taskmill.documents.extract import Extract
from taskmill.documents.page_pictures import shown_pages, with_pictures
from taskmill.engine.context import StepContext
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.file_names import references_of
from taskmill.store.rows import Subject
from taskmill_config.errors import SetupError
from taskmill_planner.passages import MOST_PICTURES, tokens_of
from taskmill_planner.table.reading import Document
from taskmill_planner.types import Limits, Passage

_MOST_PICTURES_OF_REFERENCES = MOST_PICTURES // 2


class Opened(NamedTuple):
    document: Document
    problem: str  # why some of it, or all, couldn't be read
    lacks_a_file: bool  # of its folder
    pages: int  # of its first file, if that is a PDF
    unread_pages: int


def opened(step: StepContext, subject: Subject, limits: Limits) -> Opened:
    extracts = [extract_of(step, name, digest) for name, digest in subject.documents]
    passages: list[Passage] = []
    for (name, digest), extract in zip(subject.documents, extracts, strict=True):
        passages += _named(step, extract, name, digest, subject.retrieved)
    digests = [digest for _, digest in subject.documents]
    problems = step.resources.library.parsed.problems(digests, step.page_images)
    if subject.files:
        named = zip(subject.files, problems, strict=True)
        problems = [subject.problem, *(f"{name}: {why}" for (name, _), why in named if why)]
    embedder, vectors = step.resources.embedder, step.resources.library.vectors

    @cache
    def searchable() -> Collection:
        def report(done: str) -> None:
            step.journal.progress(f"indexing {subject.source} ({done})")

        vectors.embed(subject.document, extracts[0], report)
        collection = Collection()
        collection.add(passages)
        for block in vectors.blocks(subject.document, extracts[0]):
            collection.add_vectors(block.start, vectors.vectors(block))
        return collection

    def search(query: str, most: int) -> tuple[Passage, ...]:
        vector = embedder.query_vector(query)
        return searchable().search_file(subject.source, query, vector, most).passages

    problem = "; ".join(filter(None, problems))
    return Opened(
        Document(passages, search, _references(step, limits)),
        problem=problem,
        lacks_a_file=bool(subject.files and problem),
        pages=extracts[0].pages,
        unread_pages=_unread_pages(step, extracts[0]),
    )


def extract_of(step: StepContext, name: str, digest: str) -> Extract:
    def report(_: str) -> None:
        step.journal.progress(f"reading {name}")

    return step.resources.library.parsed.extract(digest, report)


def _named(
    step: StepContext, extract: Extract, name: str, digest: str, retrieved: str = ""
) -> list[Passage]:
    origin = {"source": name, "document": digest, "retrieved": retrieved}
    passages = with_pictures(extract.passages, shown_pages(extract, step.page_images))
    return [passage.model_copy(update=origin) for passage in passages]


def _unread_pages(step: StepContext, extract: Extract) -> int:
    seen = sum(bool(p.problem) for p in extract.pictures if step.page_images != "never")
    return max(0, extract.unread_pages - seen)


def _is_all_there(step: StepContext, extract: Extract) -> bool:
    """Return whether every page of a file is read, as text or as a picture."""
    has_content = extract.passages or shown_pages(extract, step.page_images)
    return bool(has_content) and not _unread_pages(step, extract)


def _references(step: StepContext, limits: Limits) -> Sequence[Passage]:
    """Return the references' passages. A fault in them pauses the table before a call is paid."""
    passages = []
    for name, digest in references_of(step.store.documents, step.objective):
        extract = extract_of(step, name, digest)
        if not _is_all_there(step, extract):
            (problem,) = step.resources.library.parsed.problems([digest], step.page_images)
            why = problem or "it holds no text"
            raise SetupError(
                f"The reference {name} can't be read whole: {why}. Rerun with another."
            )
        passages += _named(step, extract, name, digest)
    if sum(passage.is_picture for passage in passages) > _MOST_PICTURES_OF_REFERENCES:
        with_text = {(p.document, p.page) for p in passages if not p.is_picture}
        passages = [p for p in passages if not (p.is_picture and (p.document, p.page) in with_text)]
    if sum(passage.is_picture for passage in passages) > _MOST_PICTURES_OF_REFERENCES:
        raise SetupError(
            f"The references have over {_MOST_PICTURES_OF_REFERENCES} scanned pages, too many to "
            "show with each row. Install the extra `ocr`, or rerun with their text."
        )
    if (size := sum(map(tokens_of, passages))) > limits.window_tokens // 2:
        raise SetupError(
            f"The references take about {size:,} tokens, which is over half of the "
            f"{limits.window_tokens:,} that a call may have. Rerun with shorter ones, a model with "
            "a larger window, or a larger budget."
        )
    return passages
