"""Steps, scheduling, the journal, budgets and the RQ worker. `steps.py` is the loop itself."""
