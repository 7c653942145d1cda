"""This package turns a request into a stored objective: a submission, a rerun or a follow-up."""
