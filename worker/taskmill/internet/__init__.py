"""Web search providers, and fetching pages safely."""
