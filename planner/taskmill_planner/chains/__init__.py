"""This package has the chains: creation, prioritization, execution, report and conversation."""
