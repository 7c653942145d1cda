"""This module reads text documents and slides with anydoc, with tracked changes accepted."""

import re
from collections.abc import Iterable, Iterator, Sequence

import anydoc
from anydoc import Block, Inline

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, joined
from taskmill.documents.kinds import File
from taskmill.documents.outline import Outline, cell, item_label
from taskmill.documents.readers import doc, equations, marking
from taskmill.documents.readers.gaps import PICTURE_NOTE, Gaps, is_sizeable, natural_size
from taskmill.documents.tables.embedded import Cell, Grid

_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read(file: File) -> Extract:
    kind = anydoc.format_from_bytes(file.data)
    if kind is None:
        raise ValueError("its format is unknown")
    gaps = Gaps()
    data = marking.marked(file.data, kind, gaps)
    try:
        # Unlike some of anydoc's functions, this one has no way to send a file anywhere.
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable("it is encrypted; save a copy without the password") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"it is too large when unpacked ({error.limit}); split it") from None
    extract = _Reader(document, kind, gaps).read(doc.side_texts(data) if kind == "doc" else ())
    if kind == "doc" and any(_is_large(asset.data) for asset in document.assets):
        gaps.picture()  # one that floats has no place in the text
    has_text = any(PICTURE_NOTE.sub("", passage.text).strip() for passage in extract.passages)
    if not has_text and document.assets:
        raise Unreadable("it holds only pictures; to have them read by OCR, save it as PDF")
    return joined([extract, gaps.extract()])


class _Reader:
    def __init__(self, document: anydoc.Document, kind: str, gaps: Gaps) -> None:
        self._document, self._kind, self._gaps = document, kind, gaps
        self._outline = Outline()
        self._notes: dict[str, int] = {}  # the number of each note that the text refers to

    def read(self, side_texts: Iterable[tuple[str, str]]) -> Extract:
        """Return the document, followed by `side_texts`, which are paragraphs with their places."""
        if self._kind in ("pptx", "odp"):
            self._slides()
        else:
            self._blocks(self._document.blocks)
        notes = {note.id: note for note in self._document.notes}
        for note_id, number in list(self._notes.items()):
            if note := notes.get(note_id):
                self._outline.move_to("notes")
                self._outline.paragraph(f"^{number} {self._flat(note.blocks)}")
        for place, text in side_texts:
            self._outline.move_to(place)
            self._outline.paragraph(text)
        return self._outline.extract()

    def _slides(self) -> None:
        """Add the slides to the outline, each under its number.

        A slide's marker is its last shape. A block quote right after it holds the speaker's notes.
        """
        pending: list[Block] = []
        slide = ""
        for block in self._document.blocks:
            if mark := marking.SLIDE.fullmatch(self._text(block.content or ())):
                slide = f"slide {mark[1]}"
                self._outline.move_to(slide)
                self._blocks(pending)
                pending = []
            elif block.kind == "block_quote" and not pending:
                self._outline.move_to(f"{slide}, speaker's notes")
                self._blocks([block])
            else:
                pending.append(block)
        self._blocks(pending)

    def _blocks(self, blocks: Sequence[Block], label: str = "") -> None:
        """Add blocks to the outline. If they form a list item, `label` is that item's number."""
        for block in blocks:
            if block.table:
                self._table(block.table)
            elif block.list:
                for number, item in _items(block.list):
                    self._blocks(item.blocks, number)
            elif block.blocks:
                self._blocks(block.blocks)
            elif text := self._own_text(block).strip():
                text, label = f"{label} {text}", ""
                if margin := marking.MARGIN.fullmatch(text.strip()):
                    self._outline.move_to(f"page {margin[1]}")
                elif block.kind == "heading":
                    self._outline.heading(block.level or 1, text)
                else:
                    self._outline.lines(text.split("\n"))

    def _table(self, table: anydoc.Table, above: str = "") -> None:
        """Add a table to the outline, followed by any tables nested in its cells.

        A nested table is captioned with the labels of its cell's row and column.
        """
        slots = table.grid
        if table.kind == "layout" or all(len(row) < 2 for row in slots):  # a box around some text
            self._blocks([b for row in slots for s in row if s.cell for b in s.cell.blocks])
            return
        grid: Grid = []
        nested = []
        for row in slots:
            grid.append([])
            for column, slot in enumerate(row):
                if slot.cell is None:
                    grid[-1].append(grid[slot.origin_row or 0][slot.origin_col or 0])
                    continue
                blocks = slot.cell.blocks
                grid[-1].append(self._cell([block for block in blocks if not block.table]))
                labels = dict.fromkeys([above, grid[-1][0].text, grid[0][column].text])
                nested += [(b.table, " > ".join(filter(None, labels))) for b in blocks if b.table]
        self._outline.table(grid, above)
        for inner, caption in nested:
            self._table(inner, caption)

    def _cell(self, blocks: Sequence[Block]) -> Cell:
        runs = [run for block in blocks for run in block.content or () if (run.text or "").strip()]
        is_bold = bool(runs) and all(run.style and run.style.bold for run in runs)
        return cell(self._flat(blocks), is_header=is_bold)

    def _flat(self, blocks: Sequence[Block]) -> str:
        parts = []
        for block in blocks:
            if block.list:
                parts += [f"{number} {self._flat(i.blocks)}" for number, i in _items(block.list)]
            elif block.table:
                slots = (slot for row in block.table.grid for slot in row)
                parts += [self._flat(slot.cell.blocks) for slot in slots if slot.cell]
            else:
                parts += [self._flat(block.blocks or ()), self._own_text(block)]
        return " ".join(parts)

    def _own_text(self, block: Block) -> str:
        if block.kind == "math":
            return equations.readable(block.text or "")
        return block.text or self._text(block.content or ())

    def _text(self, inlines: Sequence[Inline]) -> str:
        text = ""
        for inline in inlines:
            style = inline.style
            if style and style.strike:
                continue
            piece = self._piece(inline)
            is_a_figure = re.match(r"[-−]?\d", piece) and re.match(r"[\w.,)%€]", text[-1:])
            if style and style.italic and is_a_figure:
                # Italic means raised here (see `marking`). Without the caret, 10⁶ would read as
                # 106.
                text += "^"
            text += piece
        return text

    def _piece(self, inline: Inline) -> str:
        match inline.kind:
            case "link":
                return self._text(inline.content or ())
            case "math":
                return equations.readable(inline.text or "")
            case "note_ref":
                return f"^{self._notes.setdefault(inline.note_id or '', len(self._notes) + 1)}"
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
            case "image" if self._kind == "doc":  # `marking` names the other formats' pictures
                number = inline.source.asset_id if inline.source else None
                data = b"" if number is None else self._document.assets[number].data
                return f" {self._gaps.picture()} " if _is_large(data) else ""
            case "line_break":
                return "\n"
            case _:
                return inline.text or ""


def _is_large(picture: bytes) -> bool:
    """Return whether a picture is larger than a logo, which is often stored at twice its size."""
    width, height = natural_size(picture)
    return is_sizeable(width / 2, height / 2)


def _items(items: anydoc.List) -> Iterator[tuple[str, anydoc.ListItem]]:
    for number, item in enumerate(items.items, items.start):
        if item.marker_label or items.marker == "bullet":
            yield item.marker_label or "", item
            continue
        yield item_label(number, _STYLES.get(items.marker, "1")), item
