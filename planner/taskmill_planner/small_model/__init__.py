"""This package is the strategy for small models, in which code leads and the model fills in
forms."""
