"""The agent's LangChain tools, built in and the user's own. `selection.py` picks a task's."""
