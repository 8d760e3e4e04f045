from typing import Any, Literal

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from portal.api import schemas
from portal.api.schemas import Listing, Paging, Slug
from portal.leaderboards.board import Board, query_campaigns
from portal.leaderboards.export import LeaderboardEntry, make_entries
from portal.leaderboards.filters import CATEGORIES, SORT_KEYS, FilterForm

router = Router(tags=["campaigns"], auth=None)


class LeaderboardQuery(Paging):
    track: str = Field("", description="A track's slug. By default, the first track.")
    round: str = Field("0", description="A round's number, `0` for practice, or `standing`.")
    q: str = Field("", description="Part of an agent's or a team's name.", max_length=60)
    kind: Literal[*CATEGORIES] = ""  # type: ignore[valid-type]
    sort: Literal[*SORT_KEYS] = "rank"  # type: ignore[valid-type]


@router.get("/campaigns", response=Listing[schemas.Campaign])
def list_campaigns(request: HttpRequest, paging: Query[Paging]) -> Any:
    return {"items": paging.paginate(query_campaigns()), "count": query_campaigns().count()}


@router.get("/campaigns/{slug}", response=schemas.Campaign)
def get_campaign(request: HttpRequest, slug: Slug) -> Any:
    return get_object_or_404(query_campaigns(), slug=slug)


@router.get("/campaigns/{slug}/leaderboard", response=Listing[LeaderboardEntry])
def get_leaderboard(request: HttpRequest, slug: Slug, query: Query[LeaderboardQuery]) -> Any:
    """The ranked agents. A round has none until it is published."""
    campaign = get_object_or_404(query_campaigns(), slug=slug)
    board = Board.select(campaign, AnonymousUser(), query.track, query.round or "0").fill()
    rows = FilterForm(query.model_dump()).apply(board.rows)
    return {"items": make_entries(board, query.paginate(rows)), "count": len(rows)}
