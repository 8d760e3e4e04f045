"""A run, redacted for one user. The run's page and the API show nothing else of it."""

from typing import NamedTuple

from portal import permissions
from portal.runs.models import Run
from portal.services import reruns
from runner.result import Result


class Report(NamedTuple):
    access: permissions.RunAccess
    result: Result | None
    unranked_reason: str
    log: str
    can_rerun: bool
    is_rerun_charged: bool


def build_report(run: Run, user: permissions.AnyUser) -> Report:
    access = permissions.get_run_access(user, run)
    return Report(
        access,
        permissions.get_visible_result(run, access),
        permissions.get_visible_reason(run, access),
        log=f"{run.reason}\n{run.log}".strip() if run.infrastructure_failed and access.can_control else "",
        can_rerun=access.can_control and reruns.can_rerun(run, by_admin=user.is_staff),
        is_rerun_charged=reruns.is_rerun_charged(run, by_admin=user.is_staff),
    )
