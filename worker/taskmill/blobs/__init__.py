"""This package keeps named bytes in a folder or in S3."""
