"""What the question and report benchmarks share: the contestants, their records and the scores."""
