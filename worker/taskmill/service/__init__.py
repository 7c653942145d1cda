"""The service layer: `Client`, and the views that it returns."""
