"""A deliverable as files to send: Markdown, one HTML page, a Word document, or sheets."""
