"""The files of an objective: those that its tasks stored, and those that are made on demand."""

from collections.abc import Callable, Mapping

from taskmill._api import markdown
from taskmill._api.views import Result
from taskmill.store.outputs import REPORT_FILE, SOURCES_FILE, TABLE_FILES
from taskmill_config.errors import NotFound

OTHER_FORMS = ("report.html", "report.docx")


def content(
    result: Result, name: str, checked: Mapping[str, str], stored: Callable[[str], bytes | None]
) -> bytes:
    """`checked` has the texts of written files as they stand after their check."""
    if name in OTHER_FORMS and result.report is not None:
        from taskmill._api.exports import page, word

        pictures = {n: stored(n) or b"" for n in result.files if n.endswith(".png")}
        return (page.as_page if name.endswith("html") else word.as_word)(result, pictures)
    if name not in result.files:
        raise NotFound(f"{result.id} has no file {name!r}. It has: {', '.join(result.files)}")
    if name in TABLE_FILES and result.table:
        from taskmill._api.exports import sheets

        return (sheets.as_csv if name.endswith("csv") else sheets.as_workbook)(result)
    if name in checked:
        return markdown.with_sources(result, checked[name], name).encode()
    if name != REPORT_FILE and (data := stored(name)) is not None:
        return data
    return (markdown.all_quotes(result) if name == SOURCES_FILE else result.markdown()).encode()
