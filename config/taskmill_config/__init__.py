"""This package has the settings and the errors. It is internal: import from `taskmill`."""
