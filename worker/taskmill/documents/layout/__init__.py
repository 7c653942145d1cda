"""From text and where it stands on a page, to paragraphs and tables. For PDF and for OCR."""
