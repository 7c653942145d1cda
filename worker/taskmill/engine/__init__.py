"""This package runs steps: it has the scheduling, the journal, budgets and the RQ worker."""
