"""This module reads a form with files. Each file goes to disk as it arrives."""

import shutil
import tempfile
from itertools import count
from pathlib import Path

from fastapi import Request
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File
from starlette.concurrency import run_in_threadpool

from taskmill.objectives.inputs import MOST_FILES, Upload
from taskmill_config.errors import SetupError, UsageError, concerning

Uploads = dict[str, list[Upload]]  # by the option that they are given for

_LIMITS = {"MAX_FIELDS": 1000, "MAX_FIELD_SIZE": 10**6}
_COPIES = 3  # of an upload on this disk at worst: as it came, unpacked, and stored


def largest_upload() -> int:
    """Return the most bytes that one request may bring, going by the room on the disk."""
    return shutil.disk_usage(tempfile.gettempdir()).free // _COPIES


async def read(request: Request, folder: Path) -> tuple[list[tuple[str, str]], Uploads]:
    """Return a form's fields, and its files, which are saved in the folder."""
    fields: list[tuple[str, str]] = []
    uploads: Uploads = {"docs": [], "reference": []}
    numbers = count()

    def on_field(field: Field) -> None:
        fields.append((_text(field.field_name), _text(field.value)))

    @concerning("docs")
    def on_file(file: File) -> None:
        if (name := _text(file.field_name)) not in uploads:
            raise UsageError(f"Files go in the field docs or reference, not in {name[:40]!r}.")
        if (number := next(numbers)) > MOST_FILES:
            raise UsageError(f"There are over {MOST_FILES:,} files. Give fewer of them.")
        if file.file_name:
            uploads[name].append(Upload(_text(file.file_name), str(path := folder / str(number))))
            file.file_object.seek(0)
            with path.open("wb") as saved:
                shutil.copyfileobj(file.file_object, saved)
            file.file_object.truncate(0)

    try:
        headers = {"Content-Type": request.headers.get("content-type", "").encode()}
        parser = create_form_parser(headers, on_field, on_file, _LIMITS)
        async for piece in request.stream():
            await run_in_threadpool(parser.write, piece)
        parser.finalize()
    except FormParserError as error:
        raise UsageError(f"The form can't be read ({error}). Send it again.") from None
    except OSError as error:
        mend = "Free some space in the dashboard's temporary folder."
        raise SetupError(f"The upload can't be saved: {error.strerror}. {mend}") from None
    return fields, uploads


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
