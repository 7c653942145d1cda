"""This module says which pages of a file a model is shown, and draws them."""

import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from taskmill.documents.extract import Extract, PagePicture
from taskmill.documents.kinds import KINDS, File, parsed
from taskmill_config.settings import PageImages
from taskmill_planner.passages import picture_of
from taskmill_planner.types import Passage

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST_SIDE = 1568  # pixels, beyond which providers scale a picture down
_MOST_PAGES_NAMED = 10
_NOTE = "(This page has a chart or picture, whose content is not in the text.)"


def with_notes_on_charts(extract: Extract) -> Extract:
    """Return an extract whose text says on which pages a chart or picture is left out."""
    notes = [
        Passage(source="", text=_NOTE, location=f"page {page}", page=page)
        for page in _charts(extract.pictures)
        if extract.passages
    ]
    return extract.model_copy(update={"passages": _in_page_order(extract.passages, notes)})


def page_count(extract: Extract) -> int:
    """Return how many pages of a file can be drawn."""
    return max([extract.pages, *(picture.page for picture in extract.pictures)])


def shown_pages(extract: Extract, page_images: PageImages) -> Sequence[int]:
    if page_images == "always":
        return range(1, page_count(extract) + 1)
    return sorted({picture.page for picture in extract.pictures if page_images == "auto"})


def with_pictures(passages: Sequence[Passage], pages: Sequence[int]) -> tuple[Passage, ...]:
    """Return a file's passages, with the picture of each of some pages after its text."""
    return _in_page_order(passages, list(map(picture_of, pages)))


def problems_left(problems: str, pictures: Sequence[PagePicture], page_images: PageImages) -> str:
    """Return what wasn't read of a file: its text's problems, adjusted for pictures of pages.

    If the model is shown pages, some problems are mended. If it isn't, charts count as unread.
    """
    if page_images != "never":
        for mended in {picture.problem for picture in pictures if picture.problem}:
            problems = f"; {problems}".replace(f"; {mended}", "").removeprefix("; ")
        return problems
    if not (charts := _charts(pictures)):
        return problems
    named = ", ".join(map(str, charts[:_MOST_PAGES_NAMED])) + " …" * bool(
        charts[_MOST_PAGES_NAMED:]
    )
    where = f"pages {named}" if charts[1:] else f"page {named}"
    said = f"a chart or picture on {where} wasn't read, which needs a model that is shown pages"
    return "; ".join(filter(None, [problems, said]))


def drawn(file: File, pages: Sequence[int]) -> list[bytes]:
    """Return pages of a PDF or a picture file as JPEG. Run it in a process of its own."""
    pictures = []
    for picture in _of_a_pdf(file, pages) if file.suffix == ".pdf" else _of_a_picture(file, pages):
        flattened(picture, _LONGEST_SIDE).save(saved := io.BytesIO(), "JPEG", quality=85)
        pictures.append(saved.getvalue())
    return pictures


def has_pages(digest: str) -> bool:
    """Return whether a stored file is of a kind whose pages can be drawn."""
    kind = KINDS.get(parsed(digest).suffix)
    return kind is not None and kind.reader in ("pdf", "picture")


def pages_in(file: File) -> int:
    """Return how many pages a PDF or a picture file has. Run it in a process of its own."""
    if file.suffix == ".pdf":
        import pypdfium2

        with pypdfium2.PdfDocument(file.data) as document:
            return len(document)
    from PIL import Image

    return getattr(Image.open(io.BytesIO(file.data)), "n_frames", 1)


def flattened(picture: "Image", longest_side: int) -> "Image":
    """Return a picture in plain colours on white, and no larger than it need be."""
    from PIL import Image

    if picture.mode.startswith("I"):  # of 16 bits, which a conversion would clip to white
        picture = picture.convert("I").point(lambda value: value / 256)
    flat = Image.new("RGBA", picture.size, "white")  # transparent areas would turn black
    flat.alpha_composite(picture.convert("RGBA"))
    flat.thumbnail((longest_side, longest_side))
    return flat.convert("RGB")


def _of_a_pdf(file: File, pages: Sequence[int]) -> Iterator["Image"]:
    import pypdfium2

    with pypdfium2.PdfDocument(file.data) as document:
        document.init_forms()
        for page in (document[number - 1] for number in pages):
            yield page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil()


def _of_a_picture(file: File, pages: Sequence[int]) -> Iterator["Image"]:
    from PIL import Image, ImageOps

    picture = Image.open(io.BytesIO(file.data))
    for number in pages:
        picture.seek(number - 1)
        yield ImageOps.exif_transpose(picture)


def _charts(pictures: Sequence[PagePicture]) -> list[int]:
    return sorted({picture.page for picture in pictures if picture.kind == "chart"})


def _in_page_order(passages: Sequence[Passage], added: Sequence[Passage]) -> tuple[Passage, ...]:
    """Return passages in their order, with each added one after those of its page."""
    last = {passage.page: at for at, passage in enumerate(passages)}
    places = [max((at for page, at in last.items() if page <= p.page), default=-1) for p in added]
    placed = [*enumerate(passages), *zip(places, added, strict=True)]
    return tuple(passage for _, passage in sorted(placed, key=lambda pair: pair[0]))
