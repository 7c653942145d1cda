"""The three chains (creation, prioritization, execution), and the two that write replies."""
