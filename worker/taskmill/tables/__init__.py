"""This package holds what the worker knows of tables: their subjects, rows, reuse and SQL."""
