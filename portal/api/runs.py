from typing import Any

import msgspec
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from portal.api import schemas
from portal.api.access import OPTIONAL_AUTH, TokenRequest, get_acting_user
from portal.api.schemas import Listing, Paging, Slug
from portal.permissions import get_controlled_run, get_visible_score
from portal.run_queries import RunFilter, get_detail_queryset, get_list_queryset
from portal.runs.models import Run
from portal.services import queue, reruns
from portal.services.reports import build_report

router = Router(tags=["runs"])


class RunQuery(Paging):
    campaign: Slug = ""
    track: Slug = ""
    team: Slug = ""
    agent: int | None = Field(None, le=10**18)
    submission: int | None = Field(None, le=10**18)
    state: Run.State | None = None


def serialize_run(run: Run) -> dict[str, Any]:
    score = get_visible_score(run, AnonymousUser())
    return {name: getattr(run, name) for name in ("id", "repeat", "state", "progress")} | {
        "submission": run.submission_id,
        "campaign": run.track.campaign.slug,
        "track": run.track.slug,
        "round": run.split.number,
        "agent": run.submission.agent.name,
        "team": run.submission.team and run.submission.team.name,
        "synthetic": run.track.campaign.dataset.synthetic,
        "ranks_by": run.track.ranks_by,
        "score": score,
        "at_least": score is not None and run.capacity_at_least,
        "replaces": run.replaces_id,
        "page": run.get_absolute_url(),
    }


@router.get("/runs", response=Listing[schemas.Run], auth=None)
def list_runs(request: HttpRequest, query: Query[RunQuery]) -> Any:
    """Newest first."""
    runs = RunFilter(query.model_dump(), Run.objects.order_by("-id")).qs
    return {"items": [*map(serialize_run, get_list_queryset(query.paginate(runs)))], "count": runs.count()}


@router.get("/runs/{id}", response=schemas.RunDetail, **OPTIONAL_AUTH)
def get_run(request: HttpRequest, id: int) -> Any:
    """With its team's token, a practice run's result holds the first errors and the agent's output."""
    run = get_object_or_404(get_detail_queryset(), pk=id)
    report = build_report(run, get_acting_user(request, run.submission.team_id))
    return serialize_run(run) | {
        "stage": run.stage,
        "place": queue.get_queue_position(run),
        "obstacle": queue.get_blocking_reason(run) if run.state == Run.State.QUEUED else "",
        "why_unranked": report.unranked_reason,
        "result": msgspec.to_builtins(report.result),
    }


@router.post("/runs/{id}/cancel", response=schemas.RunDetail)
def cancel_run(request: TokenRequest, id: int) -> Any:
    """A run that has already ended gives status 403. Otherwise it always ends as cancelled."""
    queue.require_cancel(_get_own_run(request, id))
    return get_run(request, id)


@router.post("/runs/{id}/again", response=schemas.RunDetail)
def run_again(request: TokenRequest, id: int) -> Any:
    """Return the new run. It costs quota if the old one was cancelled after it had sent messages."""
    return get_run(request, reruns.enqueue_rerun(_get_own_run(request, id)).pk)


def _get_own_run(request: TokenRequest, id: int) -> Run:
    team = request.auth.team
    runs = get_detail_queryset().filter(submission__team=team)
    return get_controlled_run(get_acting_user(request, team.pk), runs, id)
