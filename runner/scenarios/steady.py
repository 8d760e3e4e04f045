from typing import Annotated

from recommenders.parameters import about
from runner.scenarios.base import ResultFields
from runner.scenarios.load import MAX_RATE, Load, make_constant_schedule
from runner.scenarios.session import ReplaySession


class Steady(Load, frozen=True, kw_only=True):
    """One rate for a set time, whether or not replies come: does the agent hold it?"""

    name = "steady"

    rate: Annotated[float, about("Messages a second.", 1, MAX_RATE)] = 1000
    duration_s: Annotated[float, about("How long the load lasts.", 0.1, 86_400)] = 30

    def get_peak_load(self) -> tuple[float, float]:
        return self.rate, self.duration_s

    def run(self, session: ReplaySession) -> ResultFields:
        session.warm_up()
        stage = f"Sending {self.rate:,.0f} messages/s"
        segment = session.run_open_loop(make_constant_schedule(self.rate, self.duration_s), stage)
        return self.report_held(segment, self.rate)
