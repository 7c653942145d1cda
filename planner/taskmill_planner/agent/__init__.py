"""This package has the zero-shot tool agent: its loop, its protocols and its transcript."""
