"""The agent's tools, one a file. Each is a LangChain tool."""
