"""Requests to a model, its replies, the parameters that it refuses, and its failures."""
