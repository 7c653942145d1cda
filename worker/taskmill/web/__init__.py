"""This package has the dashboard and the HTTP API, which are thin layers over `Client`."""
