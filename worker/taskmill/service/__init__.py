"""This package is the service layer: `Client`, and the views that it returns."""
