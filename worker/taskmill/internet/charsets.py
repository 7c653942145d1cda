"""A page that declares one of these encodings nearly always means a wider one."""

_WIDER = {"iso-8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030"}


def as_browsers_read(charset: str) -> str:
    return _WIDER.get(charset.lower(), charset.lower())
