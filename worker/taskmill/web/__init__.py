"""The dashboard and the HTTP API: thin layers over the client."""
