"""This package handles sentences, words, numbers, languages and sizes.

It doesn't depend on the rest of Taskmill.
"""
