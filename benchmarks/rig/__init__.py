"""This package has the contestants, records and scores of the question and report benchmarks."""
