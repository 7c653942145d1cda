"""This package turns text and its position on a page into paragraphs and tables.

Both the PDF reader and OCR use it.
"""
