"""This package works out which model the settings mean, how to reach it, and what it costs."""
