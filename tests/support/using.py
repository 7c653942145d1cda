"""Script an agent that makes some calls, and see what it was told."""

from support.script import results_in
from support.server import Say


def making(script, *calls):
    """Each (name, arguments) is called in one turn. Returns the list that the results go in."""
    told = []

    def agent(asked):
        if not (results := results_in(asked)):
            return Say(calls=calls)
        told[:] = results
        return "Done."

    script.task = agent
    return told


def offered(asked):
    return {tool["function"]["name"] for tool in asked.body.get("tools", ())}
