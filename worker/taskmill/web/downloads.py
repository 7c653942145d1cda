"""This module sends a reply that may be too large for memory, by way of a temporary file."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from fastapi.responses import StreamingResponse

_PIECE_BYTES = 2**20


def written_by(write: Callable[[IO[bytes]], None], media_type: str) -> StreamingResponse:
    """Return what `write` writes. It ends before the reply begins, so its errors can be told."""
    file = tempfile.SpooledTemporaryFile(_PIECE_BYTES)  # noqa: SIM115 - the reply closes it
    try:
        write(file)
    except BaseException:
        file.close()
        raise

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, _PIECE_BYTES), b"")

    size = str(file.seek(0, 2))
    return StreamingResponse(pieces(), media_type=media_type, headers={"Content-Length": size})


def json_lines(lines: Iterable[str]) -> StreamingResponse:
    def write(file: IO[bytes]) -> None:
        for line in lines:
            file.write(f"{line}\n".encode())

    return written_by(write, "application/json")
