"""This package searches the web, and fetches pages safely."""
