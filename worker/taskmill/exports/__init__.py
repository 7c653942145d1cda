"""This package exports a deliverable as Markdown, one HTML page, a Word document or sheets."""
