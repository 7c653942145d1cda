"""This package finds the rows of a table, fills them in, and reports on the table."""
