"""The measures of `speed.py`, and the Redis, model and workers that they run on."""
