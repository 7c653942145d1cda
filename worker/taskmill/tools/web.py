"""The web's share of Search."""

from taskmill.tools.workspace import Workspace
from taskmill_planner.values import Charge, Observation


class WebSearch:
    def __init__(self, workspace: Workspace) -> None:
        self.most_charge: Charge | None = None

    def __call__(self, query: str) -> Observation:
        return Observation()
