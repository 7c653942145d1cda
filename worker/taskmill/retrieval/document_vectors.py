"""This module stores the vectors of each file's passages, which any worker may make."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from taskmill.blobs.errors import MissingBlob
from taskmill.documents.extract import Extract
from taskmill.retrieval.embedding import Embedder, Vectors
from taskmill.retrieval.parsed_documents import field_of
from taskmill.store.documents import Documents
from taskmill_planner.types import Passage

_BLOCK = 64  # vectors are stored in blocks of this many, so a change needs a new READER_VERSION
_MOST_OF_ROWS = 4 * _BLOCK  # later passages of a table's rows are searched by keyword alone


class Block(NamedTuple):
    """Some of a file's passages, whose vectors are stored together."""

    digest: str
    start: int  # among the file's passages
    passages: Sequence[Passage]
    lacks_ocr: bool


class DocumentVectors:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self._documents, self._embedder = documents, embedder

    def blocks(self, digest: str, extract: Extract) -> Iterator[Block]:
        """Yield the blocks of a file that are worth embedding.

        Left out are the later rows of long tables, and scripts that the model can't read.
        """
        for start in range(0, len(extract.passages), _BLOCK):
            passages = extract.passages[start : start + _BLOCK]
            is_data = start >= _MOST_OF_ROWS and all(passage.line_locations for passage in passages)
            if not is_data and any(self._embedder.reads(passage.text) for passage in passages):
                yield Block(digest, start, passages, extract.lacks_ocr)

    def stored(self, blocks: Sequence[Block]) -> list[bool]:
        """Return whether each block has been embedded."""
        return self._documents.have([b.digest for b in blocks], list(map(self._field, blocks)))

    def vectors(self, block: Block) -> Vectors:
        """Return a block's vectors, embedding it if no worker has."""
        stored = None
        with suppress(MissingBlob):
            stored = self._documents.field(block.digest, self._field(block))
        if stored is None:
            # The file's name is left out: the same bytes may be uploaded under several.
            vectors = self._embedder.embed([f"{p.heading}\n{p.text}" for p in block.passages])
            stored = vectors.astype("<f4").tobytes()
            self._documents.put(block.digest, {self._field(block): stored})
        return np.frombuffer(stored, "<f4").reshape(len(block.passages), -1)

    def embed(self, digest: str, extract: Extract, report: Callable[[str], None]) -> None:
        """Embed the blocks of a file that no worker has embedded."""
        blocks = list(self.blocks(digest, extract))
        for block, is_stored in zip(blocks, self.stored(blocks), strict=True):
            if not is_stored:
                self.vectors(block)
                report(f"{(block.start + len(block.passages)) / len(extract.passages):.0%}")

    def _field(self, block: Block) -> str:
        model = self._embedder.identity + (":without OCR" if block.lacks_ocr else "")
        return field_of(block.digest, f":{model}:{block.start}")
