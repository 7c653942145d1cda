"""This package has the tools that compute on tables, each in a process of its own."""
