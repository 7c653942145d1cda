"""The public API, which the command line is a thin layer over."""
