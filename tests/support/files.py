"""Made-up files of each kind, as bytes."""

import io

import docx
import openpyxl
from fpdf import FPDF
from PIL import Image

SCAN = None  # a page that is only a picture


def pdf(*pages, password=None):
    document = FPDF()
    document.set_font("Helvetica")
    if password is not None:
        document.set_encryption(owner_password="owner", user_password=password)
    for text in pages:
        document.add_page()
        if text is SCAN:
            document.image(Image.new("L", (20, 20)))
        else:
            document.multi_cell(0, 8, text)
    return bytes(document.output())


def word(heading, text, rows=()):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(text)
    if rows:
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, value in zip(table.add_row().cells, row, strict=True):
                cell.text = value
    return saved(document)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()
