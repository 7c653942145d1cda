"""This module reads a mail and its attachments, in the standard format or in Outlook's."""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from taskmill.documents import archives, readers, unwanted
from taskmill.documents.decoding import Decoded, Unreadable, decode
from taskmill.documents.extract import Extract, assuming, joined
from taskmill.documents.kinds import File, suffix_of
from taskmill.documents.outline import Outline, tidy
from taskmill.documents.readers import html
from taskmill.documents.readers.gaps import Gaps, is_sizeable, natural_size

MOST_ATTACHMENTS = 100
_RECIPIENT_TYPE, _CONTENT_ID = 0x0C15, 0x3712  # Outlook's numbers for these properties
_TRANSFER = "Content-Transfer-Encoding"
_QUOTED = re.compile(r"^(?:> ?)+(?! ?\d)")  # "> 5 mg" isn't a quotation


class _Mail(NamedTuple):
    headers: dict[str, str]
    sent: datetime | None
    plain: str
    page: str  # the HTML body, the only version that shows tables and struck text
    attachments: list[tuple[str, bytes]]
    pictures: dict[str, bytes]  # those within the text, by their id
    assumed: str = ""  # the encoding that was guessed, if the mail names no known one


def read(file: File) -> Extract:
    mail = _outlook(file.data) if file.suffix == ".msg" else _standard(file)
    subject = tidy(mail.headers.get("Subject", ""))
    outline = Outline()
    for name, value in mail.headers.items():
        if value:
            outline.paragraph(f"{name}: {value}")
    if not mail.page:
        _write_plain(mail.plain, outline)
    gaps = Gaps()
    for name, data in mail.pictures.items():
        if f"cid:{name}" not in mail.page and is_sizeable(*natural_size(data)):
            outline.paragraph(gaps.picture())
    body = joined([outline.extract(), html.read(mail.page, mail.pictures), gaps.extract()])
    passages = tuple(
        passage.model_copy(update={"heading": " > ".join(filter(None, [subject, passage.heading]))})
        for passage in body.passages
    )
    body = body.model_copy(update={"passages": passages})
    day = mail.sent.date().isoformat() if mail.sent else ""
    return joined([body.dated(day), assuming(mail.assumed), *_attached(mail, file)])


def _write_plain(text: str, outline: Outline) -> None:
    """Add a plain-text body to the outline, marking what it quotes from an earlier mail."""
    for is_quoted, run in groupby(text.splitlines(), lambda line: bool(_QUOTED.match(line))):
        outline.move_to("quoted from an earlier mail" if is_quoted else "")
        outline.lines([_QUOTED.sub("", line) for line in run])


def _attached(mail: _Mail, file: File) -> Iterator[Extract]:
    if mail.attachments and file.depth >= archives.DEEPEST:
        yield Extract(problems=(f"attachments are opened {archives.DEEPEST} deep",))
        return
    if len(mail.attachments) > MOST_ATTACHMENTS:
        yield Extract(problems=(f"only its first {MOST_ATTACHMENTS} attachments were read",))
    for given, data in mail.attachments[:MOST_ATTACHMENTS]:
        for name, content, problem in archives.members_of(tidy(given), data):
            suffix = suffix_of(name)
            if unwanted.has_a_secret_name(name) or unwanted.holds_a_secret(content, suffix):
                problem = unwanted.LOOKS_SECRET
            inner = File(content, suffix, file.encoding, file.depth + 1)
            extract = Extract(problems=(problem,)) if problem else readers.read(inner)
            yield extract.within(f"attachment {name}")


def _standard(file: File) -> _Mail:
    data = file.data.removeprefix(b"\xef\xbb\xbf")
    is_wide = b"\0" in data[:8]  # the whole file was saved as UTF-16, whatever its parts say
    data = decode(data).text.encode() if is_wide else data
    message = email.message_from_bytes(data, policy=email.policy.default)
    for part in message.walk():  # a space after its name would leave the part undecoded
        if _TRANSFER in part:
            part.replace_header(_TRANSFER, str(part[_TRANSFER]).strip())
    parts = [(part, _content(part, file.encoding, is_wide)) for part in _body(message)]
    is_a_page = any(part.get_content_subtype() == "html" for part, _ in parts)
    texts = [
        f"<pre>{escape(text)}</pre>" if is_a_page and part.get_content_subtype() != "html" else text
        for part, (text, _) in parts
    ]
    names = ("From", "To", "Cc", "Bcc", "Date", "Subject")
    return _Mail(
        headers={name: str(message.get(name, "")) for name in names},
        sent=getattr(message["Date"], "datetime", None),
        plain="" if is_a_page else "\n\n".join(texts),
        page="".join(re.sub("(?i)</(?:body|html)>", "", text) for text in texts if is_a_page),
        attachments=list(_files(message)),
        pictures={
            str(part.get("Content-ID", at)).strip("<>"): _payload(part)
            for at, part in enumerate(message.walk())
            if part.get_content_maintype() == "image" and not part.is_attachment()
        },
        assumed=next((decoded.assumed for _, decoded in parts if decoded.assumed), ""),
    )


def _body(part: Any) -> Iterator[Any]:
    """Yield the parts that make up the mail's text, which may have attachments between them."""
    if part.get_content_type() == "multipart/alternative":
        versions = [list(_body(inner)) for inner in part.iter_parts()]
        yield from next(filter(None, reversed(versions)), [])
    elif part.get_content_maintype() == "multipart":
        for inner in part.iter_parts():
            yield from _body(inner)
    elif part.get_content_type() in ("text/plain", "text/html") and not part.get_filename():
        yield part


def _payload(part: Any) -> bytes:
    return part.get_payload(decode=True) or b""


def _content(part: Any, encoding: str, was_recoded: bool) -> Decoded:
    data = _payload(part)
    is_as_written = part.get(_TRANSFER, "").lower() not in (
        "base64",
        "quoted-printable",
    )
    if was_recoded and is_as_written:
        return Decoded(data.decode("utf-8", "replace"))
    if b"\0" in data and part.get_content_charset("").startswith("utf"):
        with suppress(Unreadable):  # the order of its bytes is often not marked
            return decode(data)
    try:
        return Decoded(data.decode(part.get_content_charset("none"), "replace"))
    except LookupError:
        return decode(data, encoding)


def _files(part: Any) -> Iterator[tuple[str, bytes]]:
    """Yield each attachment's name and bytes, leaving out inline pictures such as a logo."""
    if part.get_content_type() == "message/rfc822":
        inner = part.get_payload(0)
        yield f"{inner.get('Subject', 'mail')}.eml", inner.as_bytes()
    elif part.is_multipart():
        for inner in part.get_payload():
            yield from _files(inner)
    elif part.get_filename() and (part.is_attachment() or part.get_content_maintype() != "image"):
        yield part.get_filename(), part.get_payload(decode=True)


def _outlook(data: bytes) -> _Mail:
    from oxmsg import Message

    message = Message.load(data)
    recipients: dict[str, list[str]] = {"To": [], "Cc": [], "Bcc": []}
    for recipient in message.recipients:
        kind = (recipient.properties.int_prop_value(_RECIPIENT_TYPE) or 0) & 0xF
        field = {2: "Cc", 3: "Bcc"}.get(kind, "To")
        recipients[field].append(f"{recipient.name} <{recipient.email_address}>")
    sent, page = message.sent_date, message.html_body or ""
    files = [
        (
            found.properties.str_prop_value(_CONTENT_ID) or ""
            if (found.mime_type or "").startswith("image/")
            else "",
            found.file_name or "a mail within it.msg",
            found.file_bytes or b"",
        )
        for found in message.attachments
    ]
    return _Mail(
        headers={
            "From": message.sender or "",
            **{field: ", ".join(names) for field, names in recipients.items()},
            "Date": sent.isoformat(" ", "minutes") if sent else "",
            "Subject": message.subject,
        },
        sent=sent,
        plain=message.body or "",
        page=page,
        pictures={name: data for name, _, data in files if f"cid:{name}" in page and name},
        attachments=[
            (title, data) for name, title, data in files if not name or f"cid:{name}" not in page
        ],
    )
