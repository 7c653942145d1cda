"""The private Redis and the built-in model server, which start on demand."""
