"""This package does Taskmill's thinking: chains, prompts, the model adapter and the evidence check.

Values go in and proposals come out; nothing here stores or queues. Internal: import what you need
from `taskmill`.
"""
