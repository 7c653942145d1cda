"""This package searches passages and findings, by meaning with FAISS and by keyword."""
