"""This package manages the private Redis, the built-in model, downloads and child processes."""
