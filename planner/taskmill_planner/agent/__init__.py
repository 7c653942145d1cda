"""The zero-shot tool agent: its loop, the protocols that it speaks, and its transcript."""
