"""Reading sources, cutting them into passages, and searching them by meaning and by keyword."""
