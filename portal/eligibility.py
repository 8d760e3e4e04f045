"""Which runs count on a leaderboard, and why the others do not."""

from django.db.models import Case, Q, QuerySet, Value, When

from portal.campaigns.models import Entry
from portal.runs.models import Run, match_kinds
from runner.scenarios import load_scenarios

# A run's own reasons can quote a URL or the dataset, so these public texts replace them.
PUBLIC_END_REASONS = {
    "died": "The agent stopped before the run's end.",
    "out_of_memory": "The agent passed its memory limit and was killed.",
    "too_slow": "The agent stopped answering, or was too slow to finish in the time allowed.",
}
INFRASTRUCTURE_FAILURE = "The infrastructure failed, not the agent. This run costs no quota."


def _get_exclusions() -> dict[str, Q]:
    """Return the conditions that take a submission off a board, by their public reasons."""
    by_capacity = [name for name, cls in load_scenarios().items() if cls.ranking_metric.key == "capacity"]
    return {
        "Its team is disqualified.": Q(submission__entry__state=Entry.State.DISQUALIFIED),
        # A team can withdraw from practice, but not from a round's result.
        "Its team withdrew the submission.": Q(submission__withdrawn=True, split__number=0),
        "Only hosted agents rank on capacity, since an own server's hardware is unknown.": (
            match_kinds(is_hosted=False) & Q(track__scenario__in=by_capacity)
        ),
    }


def match_entered() -> Q:
    """Match the runs whose submission is on the board. A voided run matches, and scores 0 in a round."""
    return Q(*(~condition for condition in _get_exclusions().values()))


def match_eligible() -> Q:
    return match_entered() & Q(void_reason="")


def annotate_exclusion(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Add the annotation that the functions below read."""
    cases = [When(condition, Value(reason)) for reason, condition in _get_exclusions().items()]
    return runs.annotate(exclusion=Case(*cases, default=Value("")))


def is_eligible(run: Run) -> bool:
    return not run.void_reason and not vars(run)["exclusion"]


def get_unranked_reason(run: Run, *, private: bool = False) -> str:
    """Return why an ended run does not rank, or "". With `private`, it may quote a URL or the dataset."""
    if run.void_reason:
        return "An admin voided this run."
    if run.active:
        return ""
    if run.state == Run.State.CANCELLED:
        return "It was cancelled."
    if run.infrastructure_failed:
        return INFRASTRUCTURE_FAILURE
    if run.ranked:
        return str(vars(run)["exclusion"])
    if private and run.reason:
        return run.reason
    if not run.parsed_result:
        return "The agent could not be started or reached, or did not pass the connection check."
    other = "Too many of its replies were short or had bad articles."
    return PUBLIC_END_REASONS.get(run.parsed_result.ended) or run.parsed_result.unscored_reason or other
