from collections.abc import Callable
from functools import wraps
from itertools import combinations
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from portal.campaigns.models import Campaign
from portal.leaderboards.board import Board, fill_boards, query_campaigns
from portal.leaderboards.columns import COSTS
from portal.leaderboards.export import export_board
from portal.leaderboards.filters import FilterForm
from portal.leaderboards.fit import describe_machine, find_fits, get_machine_size
from portal.runs.models import Run
from portal.views.leaderboards import charts
from portal.views.leaderboards.forms import RequirementsForm
from portal.views.runs.metrics import build_metric_table

PAGE_SIZE = 25
MAX_COMPARED = 5


def require_board(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Pass the view the board that its URL selects, with no rows loaded."""

    @wraps(view)
    def wrapper(request: HttpRequest, slug: str, **kwargs: str) -> HttpResponse:
        campaign = get_object_or_404(query_campaigns(), slug=slug)
        if not _is_ready(campaign):
            return redirect(campaign)
        track, round = request.GET.get("track", ""), request.GET.get("round", "")
        return view(request, Board.select(campaign, request.user, track, round), **kwargs)

    return require_safe(vary_on_headers("X-Pending")(wrapper))


def _is_ready(campaign: Campaign) -> bool:
    return bool(campaign.tracks.all() and campaign.splits.all())


def _render_page(request: HttpRequest, name: str, board: Board | None, **context: Any) -> HttpResponse:
    # A page polls while runs are pending, and is rendered again only when their count has changed.
    if request.headers.get("X-Pending") == str(context.get("pending")):
        return HttpResponse(status=204)
    context |= {"board": board, "campaign": board.campaign} if board else {}
    return render(request, f"leaderboards/{name}.html", context)


def _count_pending(boards: list[Board]) -> int:
    return sum(board.pending_runs for board in boards)


def _paginate_rows(request: HttpRequest, rows: list[Any]) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


@require_safe
@vary_on_headers("X-Pending")
def show_home(request: HttpRequest) -> HttpResponse:
    campaigns = filter(_is_ready, query_campaigns()[:6])
    boards = fill_boards([Board.select(campaign, request.user) for campaign in campaigns])
    return _render_page(request, "home", None, boards=boards, pending=_count_pending(boards))


@require_board
def show_leaderboard(request: HttpRequest, board: Board) -> HttpResponse:
    filters = FilterForm(request.GET)
    rows = filters.apply(board.fill().rows)
    page = _paginate_rows(request, rows)
    shown = list(page)
    cost = next((key for key in COSTS if key == request.GET.get("cost")), next(iter(COSTS)))
    return _render_page(
        request,
        "board",
        board,
        filters=filters,
        page=page,
        ranking=charts.plot_ranking(board, shown),
        against_cost=charts.plot_against_cost(board, rows, shown, cost),
        costs=COSTS,
        cost=cost,
        pending=_count_pending([board]),
    )


@require_board
def export_leaderboard(request: HttpRequest, board: Board, suffix: str) -> HttpResponse:
    return export_board(board, FilterForm(request.GET).apply(board.fill().rows), suffix)


def _load_track_boards(board: Board, round: str) -> list[Board]:
    tracks = board.campaign.tracks.all()
    return fill_boards([Board.select(board.campaign, board.user, track.slug, round) for track in tracks])


@require_board
def show_overview(request: HttpRequest, board: Board) -> HttpResponse:
    """Show all tracks. Practice data can be memorised, so each shows its standing unless `round=0`."""
    practice = request.GET.get("round") == "0"
    boards = _load_track_boards(board, "0" if practice else "")
    rows_by_board = {other: {row.agent_id: row for row in other.rows} for other in boards}
    rows_by_agent = {row.agent_id: row for other in boards for row in other.rows}
    page = _paginate_rows(request, list(rows_by_agent.values()))
    table = [(row, [(other, rows_by_board[other].get(row.agent_id)) for other in boards]) for row in page]
    return _render_page(
        request,
        "overview",
        board,
        boards=boards,
        page=page,
        table=table,
        practice=practice,
        has_standing=any(other.published_rounds for other in boards),
        pending=_count_pending(boards),
    )


@require_board
def show_history(request: HttpRequest, board: Board) -> HttpResponse:
    tracks = (board.track, *board.campaign.tracks.all())
    track = next((other for other in tracks if other.in_rounds), board.track)
    board = Board(board.campaign, track, None, request.user).fill()
    page = _paginate_rows(request, board.rows)
    rows = list(page)
    table = [(row, [row.rounds.get(split.pk) for split in board.published_rounds]) for row in rows]
    chart = charts.plot_history(board, rows[:10])
    return _render_page(
        request, "history", board, page=page, table=table, chart=chart, pending=board.pending_runs
    )


@require_board
def compare_agents(request: HttpRequest, board: Board) -> HttpResponse:
    requested_ids = set(request.GET.getlist("agent"))
    ranked = board.fill().ranked_rows
    rows = [row for row in ranked if str(row.agent_id) in requested_ids] if requested_ids else ranked[:2]
    choices = list({row.run: row for row in (*ranked[:PAGE_SIZE], *rows)}.values())
    context: dict[str, Any] = {"choices": choices, "chosen": {row.agent_id for row in rows}}
    if 2 <= len(rows) <= MAX_COMPARED:
        runs = Run.objects.only("result").in_bulk([row.run for row in rows])
        results = [(row, result) for row in rows if (result := runs[row.run].parsed_result)]
        context |= {
            "rows": rows,
            "differences": [board.get_difference(*pair) for pair in combinations(rows, 2)],
            "charts": charts.plot_comparison(results),
            "metrics": build_metric_table([result for _, result in results]),
        }
    return _render_page(request, "compare", board, **context)


@require_board
def find_best_for_hardware(request: HttpRequest, board: Board) -> HttpResponse:
    boards = _load_track_boards(board, "0")  # Only the practice split runs on every track.
    load_boards = sorted((other for other in boards if other.track.under_load), key=get_machine_size)
    machines = {other.track.hardware: other.track.slug for other in reversed(load_boards)}
    names = {machines[other.track.hardware]: describe_machine(other.track) for other in load_boards}
    query = request.GET.copy()
    # The `track` parameter selects that track's hardware. The default is the smallest measured.
    slug = request.GET.get("track", "")
    named = [other.track.hardware for other in load_boards if slug in ("", other.track.slug)]
    query["track"] = machines[named[0]] if named else ""
    form = RequirementsForm(query if "load" in query else None, names)
    rates = (row.get_metric("held_rate") for other in load_boards for row in other.rows if row.hosted)
    most = max(rates, default=0)
    context = {"form": form, "load_boards": load_boards, "most": most, "pending": _count_pending(boards)}
    if not named or not form.is_valid():
        return _render_page(request, "hardware", board, **context)
    machine_boards = [other for other in load_boards if other.track.hardware == named[0]]
    ctr_boards = (other for other in boards if other.track.ranks_by == "ctr" and other not in load_boards)
    quality = next(ctr_boards, machine_boards[0])
    load, memory_mb = form.cleaned_data["load"], form.cleaned_data["memory"]
    matches = find_fits(quality, machine_boards, load, memory_mb)[:PAGE_SIZE]
    best = [fit.row for fit in matches[:2]]
    tied = len(best) == 2 and quality.metric.key == "ctr" and quality.get_difference(*best).difference.tied
    machine = describe_machine(machine_boards[0].track)
    context |= {"quality": quality, "fits": matches, "tied": tied, "machine": machine}
    return _render_page(request, "hardware", board, **context)
