"""From rows of cells to lines that can be quoted, and to typed tables for SQL."""
