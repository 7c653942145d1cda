"""This package numbers the sentences that models cite, and checks the claims that cite them."""
