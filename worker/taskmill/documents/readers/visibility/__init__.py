"""This package finds the text that a person can't see, with a module for each family of formats.

Text is left out only where it is certainly invisible. Doubtful text is kept, and noted in `Gaps`.
"""
