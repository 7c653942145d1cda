"""This package serves Taskmill to other agents, over MCP."""
