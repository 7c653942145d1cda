"""This package has the measures of `speed.py`, and the Redis, model and workers that they use."""
