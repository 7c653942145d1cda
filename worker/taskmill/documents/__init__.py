"""This package gathers sources, reads them, and cuts them into passages and tables."""
