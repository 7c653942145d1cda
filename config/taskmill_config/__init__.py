"""Taskmill's typed settings and its errors. Internal: import what you need from `taskmill`."""
