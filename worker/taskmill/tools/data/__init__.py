"""The tools that compute on tables, and the code that each runs in a process of its own."""
