"""What Word's and Excel's files have in common."""

from taskmill.documents.decoding import Unreadable

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def is_compound(data: bytes) -> bool:
    """Office uses this container for its old formats, and for files with a password."""
    return data.startswith(_COMPOUND_FILE)


def refuse_encrypted(data: bytes) -> None:
    if is_compound(data) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("it is encrypted; save a copy without the password")
