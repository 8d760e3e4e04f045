"""An agent's runs, grouped by the definition that their submissions froze."""

import json
from typing import NamedTuple

from portal.agents.models import Agent, Definition
from portal.campaigns.models import Submission
from portal.run_queries import get_list_queryset
from portal.runs.models import Run

MAX_LISTED_RUNS = 20


class RunGroup(NamedTuple):
    """Runs of one definition, newest first."""

    runs: list[Run]

    @property
    def submission(self) -> Submission:
        return self.runs[0].submission


def get_run_history(agent: Agent) -> tuple[list[Run], list[RunGroup]]:
    """Return the latest runs of the current definition, and the latest of all others in groups."""
    current_key = _make_definition_key(agent)
    # Definitions are compared here, since SQLite compares JSON as text, in which key order matters.
    current_ids = [item.pk for item in agent.submissions.all() if _make_definition_key(item) == current_key]
    runs = get_list_queryset(Run.objects.filter(submission__agent=agent)).order_by("-pk")
    earlier_groups: dict[str, RunGroup] = {}
    for run in runs.exclude(submission__in=current_ids)[:MAX_LISTED_RUNS]:
        earlier_groups.setdefault(_make_definition_key(run.submission), RunGroup([])).runs.append(run)
    return list(runs.filter(submission__in=current_ids)[:MAX_LISTED_RUNS]), list(earlier_groups.values())


def _make_definition_key(definition: Definition) -> str:
    return json.dumps(definition.get_definition(), sort_keys=True)
