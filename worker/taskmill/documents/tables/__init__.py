"""This package turns rows of cells into lines that can be quoted, and into typed tables for SQL."""
