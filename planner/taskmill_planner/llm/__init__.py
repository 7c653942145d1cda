"""This package sends requests to a model, and handles replies, refused parameters and failures."""
