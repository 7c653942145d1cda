"""Sentences, words, numbers, languages and sizes. Nothing here knows the rest of Taskmill."""
