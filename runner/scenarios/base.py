"""The base class of scenarios."""

from typing import Any, ClassVar

from runner.scenarios.session import ReplaySession
from runner.scoring.metrics import CTR, Metric
from runner.settings import Settings

ResultFields = dict[str, Any]
"""What a scenario adds to its result, such as the values of metrics that have no formula."""

TYPICAL_CLOSED_LOOP_RATE = 5_000


class Scenario(Settings, frozen=True, kw_only=True):
    """Decides what is sent and when. By default it sends the whole log, one message at a time."""

    ranking_metric: ClassVar[Metric] = CTR
    metrics: ClassVar[tuple[Metric, ...]] = ()
    """The metrics that only this scenario has. `ranking_metric` need not be listed."""
    under_load: ClassVar[bool] = False

    @property
    def ranks_by(self) -> str:
        return self.ranking_metric.key

    def run(self, session: ReplaySession) -> ResultFields:
        session.warm_up()
        session.run_closed_loop()
        return {}

    def estimate_duration_s(self, view_count: int) -> float:
        """Estimate a run's duration, for an agent of ordinary speed on the same machine."""
        sent_count, warmup_count = self.count_sent_views(view_count)
        return (sent_count + (sent_count - warmup_count) * self.request_share) / TYPICAL_CLOSED_LOOP_RATE
