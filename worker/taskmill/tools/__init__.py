"""This package has the agent's tools, built in and the user's own. `selection` picks a task's."""
