from runner.scenarios.base import Scenario


class Quality(Scenario, frozen=True, kw_only=True):
    """The whole log, one message at a time: who gets the most clicks?"""

    name = "quality"
