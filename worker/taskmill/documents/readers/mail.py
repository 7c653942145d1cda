"""A mail, as a mail program saves it or as Outlook does, and its attachments."""

import email
import email.policy
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from taskmill.documents import archives, readers, unwanted
from taskmill.documents.extract import Extract, joined
from taskmill.documents.kinds import File, suffix_of
from taskmill.documents.outline import Outline, tidy
from taskmill.documents.readers import html

MOST_ATTACHMENTS = 100


class _Mail(NamedTuple):
    headers: dict[str, str]
    sent: datetime | None
    plain: str
    page: str  # the body as HTML, which alone shows tables and what is struck
    attachments: list[tuple[str, bytes]]


def read(file: File) -> Extract:
    mail = _outlook(file.data) if file.suffix == ".msg" else _standard(file.data)
    subject = tidy(mail.headers.get("Subject", ""))
    outline = Outline()
    for name, value in mail.headers.items():
        if value:
            outline.paragraph(f"{name}: {value}")
    if not mail.page:
        outline.lines([line.lstrip("> ") for line in mail.plain.splitlines()])
    body = joined([outline.extract(), html.read(mail.page)])
    passages = tuple(
        passage.model_copy(update={"heading": " > ".join(filter(None, [subject, passage.heading]))})
        for passage in body.passages
    )
    body = body.model_copy(update={"passages": passages})
    day = mail.sent.date().isoformat() if mail.sent else ""
    return joined([body.dated(day), *_attached(mail, file)])


def _attached(mail: _Mail, file: File) -> Iterator[Extract]:
    if mail.attachments and file.depth >= archives.DEEPEST:
        yield Extract(problems=(f"attachments are opened {archives.DEEPEST} deep",))
        return
    if len(mail.attachments) > MOST_ATTACHMENTS:
        yield Extract(problems=(f"only its first {MOST_ATTACHMENTS} attachments were read",))
    for given, data in mail.attachments[:MOST_ATTACHMENTS]:
        for name, content, problem in archives.unpacked(tidy(given), data):
            suffix = suffix_of(name)
            if unwanted.has_a_secret_name(name) or unwanted.holds_a_secret(content, suffix):
                problem = unwanted.LOOKS_SECRET
            inner = File(content, suffix, file.encoding, file.depth + 1)
            extract = Extract(problems=(problem,)) if problem else readers.read(inner)
            yield extract.within(f"attachment {name}")


def _standard(data: bytes) -> _Mail:
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    plain, page = (message.get_body((kind,)) for kind in ("plain", "html"))
    return _Mail(
        headers={
            name: str(message.get(name, "")) for name in ("From", "To", "Cc", "Date", "Subject")
        },
        sent=getattr(message["Date"], "datetime", None),
        plain=_content(plain),
        page=_content(page),
        attachments=list(_files(message)),
    )


def _content(part: Any) -> str:
    if part is None:
        return ""
    return str(part.get_payload(decode=True).decode(part.get_content_charset("utf-8"), "replace"))


def _files(part: Any) -> Iterator[tuple[str, bytes]]:
    """Pictures within the body, such as a signature's logo, are no attachments."""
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
    recipients = ", ".join(f"{r.name} <{r.email_address}>" for r in message.recipients)
    sent = message.sent_date
    return _Mail(
        headers={
            "From": message.sender or "",
            "To": recipients,
            "Date": sent.isoformat(" ", "minutes") if sent else "",
            "Subject": message.subject,
        },
        sent=sent,
        plain=message.body or "",
        page=message.html_body or "",
        attachments=[
            (found.file_name or "a mail within it.msg", found.file_bytes or b"")
            for found in message.attachments
        ],
    )
