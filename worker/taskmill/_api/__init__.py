"""The service layer, which the command line and the dashboard use, and `Client` on top of it."""
