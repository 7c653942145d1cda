"""A deliverable as files to send: Markdown, one HTML page, or a Word document."""
