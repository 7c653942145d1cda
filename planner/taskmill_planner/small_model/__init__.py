"""The strategy for small models: code leads, and the model fills in short forms."""
