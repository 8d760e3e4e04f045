from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status

from portal.api import agents, schemas
from portal.api.access import TokenRequest
from portal.api.runs import serialize_run
from portal.api.schemas import Listing, Paging, Slug
from portal.campaigns.models import Campaign, Submission
from portal.run_queries import get_list_queryset
from portal.runs.models import Run
from portal.services import submissions

router = Router(tags=["submissions"])


def _query_submissions() -> QuerySet[Submission]:
    runs = Prefetch("runs", get_list_queryset(Run.objects.all()))
    return Submission.objects.select_related("campaign", "agent__team").prefetch_related(runs)


def _serialize_submission(submission: Submission) -> dict[str, Any]:
    names = ("id", "agent", "hosted", "algorithm", "created_at", "withdrawn")
    return {name: getattr(submission, name) for name in names} | {
        "campaign": submission.campaign.slug,
        "runs": [serialize_run(run) for run in submission.runs.all()],
    }


@router.get("/campaigns/{slug}/submissions", response=Listing[schemas.Submission], auth=None)
def list_submissions(request: HttpRequest, slug: Slug, paging: Query[Paging]) -> Any:
    queryset = _query_submissions().filter(campaign=get_object_or_404(Campaign, slug=slug))
    return {"items": [*map(_serialize_submission, paging.paginate(queryset))], "count": queryset.count()}


@router.post("/campaigns/{slug}/submissions", response={201: schemas.Submission})
def submit(request: TokenRequest, slug: Slug, new: schemas.NewSubmission) -> Any:
    """Freeze an agent, and queue it on the practice split of every track. It costs one of the day's quota."""
    campaign = get_object_or_404(Campaign, slug=slug)
    agent = agents.get_own_agent(request, new.agent)
    submission = submissions.submit_agent(campaign, agent, request.auth.user)
    return Status(201, get_submission(request, submission.pk))


@router.get("/submissions/{id}", response=schemas.Submission, auth=None)
def get_submission(request: HttpRequest, id: int) -> Any:
    return _serialize_submission(get_object_or_404(_query_submissions(), pk=id))


@router.post("/submissions/{id}/choose", response=schemas.Submission)
def choose_submission(request: TokenRequest, id: int) -> Any:
    """Make it the team's submission for future rounds."""
    submission = get_object_or_404(request.auth.team.submissions, pk=id)
    submissions.choose_submission(submission.campaign.entries.get(team=request.auth.team), submission)
    return get_submission(request, id)


@router.post("/submissions/{id}/withdraw", response=schemas.Submission)
def withdraw_submission(request: TokenRequest, id: int) -> Any:
    """Remove it from the practice boards and future rounds. Its quota is not refunded."""
    submissions.withdraw_submission(get_object_or_404(request.auth.team.submissions, pk=id))
    return get_submission(request, id)
