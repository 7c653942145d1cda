"""This package has a module for each kind of step. `kinds.py` lists them for the engine."""
