"""Gathering sources, reading them, and cutting them into passages and tables."""
