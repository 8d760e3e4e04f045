from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import HttpResponseClientRefresh

from portal.formatting import get_agent_colour
from portal.leaderboards.board import Board
from portal.permissions import AnyUser, get_controlled_run
from portal.run_queries import RunFilter, get_detail_queryset, get_list_queryset
from portal.runs.models import Run
from portal.services import queue, reruns
from portal.services.reports import build_report
from portal.views.helpers import UserRequest, flash_result
from portal.views.runs.charts import plot_run
from portal.views.runs.metrics import build_metric_table, describe_errors
from runner.result import Result


@require_safe
def list_runs(request: HttpRequest) -> HttpResponse:
    runs = RunFilter(request.GET, Run.objects.order_by("-id")).qs
    page = Paginator(runs, 50).get_page(request.GET.get("page"))
    page.object_list = get_list_queryset(page.object_list)  # type: ignore[arg-type]
    return render(request, "runs/list.html", {"page": page, "states": Run.State.choices})


@require_safe
@vary_on_headers("HX-Request")  # Otherwise the back button would show the cached poll fragment.
def show_run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(get_detail_queryset(), pk=pk)
    polled = request.headers.get("HX-Request")
    if polled and not run.active:
        return HttpResponseClientRefresh()
    context: dict[str, object] = {"run": run}
    if run.state == Run.State.QUEUED:
        context["position"] = queue.get_queue_position(run)
        context["blocking_reason"] = queue.get_blocking_reason(run)
    if polled:
        return render(request, "runs/progress.html", context)
    report = build_report(run, request.user)
    siblings = get_list_queryset(run.submission.runs.filter(split=run.split))
    context |= {"report": report, "campaign": run.track.campaign, "siblings": siblings}
    context |= _get_result_context(run, report.result)
    if report.result and not report.unranked_reason:
        context |= _get_rank_context(run, request.user)
    return render(request, "runs/detail.html", context)


def _get_rank_context(run: Run, user: AnyUser) -> dict[str, object]:
    """Return the run's board, and its agent's row there, which may be from another run."""
    board = Board(run.track.campaign, run.track, run.split, user).fill()
    rows = [row for row in board.rows if row.agent_id == run.submission.agent_id]
    return {"row": rows[0] if rows else None, "leaderboard": board}


def _get_result_context(run: Run, result: Result | None) -> dict[str, object]:

    if not result:
        return {}
    metric = run.track.ranking_metric
    return {
        "result": result,
        "metric": metric,
        "score": result.format_metric(metric),
        "interval": getattr(result, f"{metric.key}_ci95", None),
        "deadline_cost": (result.ctr_any_time or 0) - (result.ctr or 0),
        "error_descriptions": describe_errors(result),
        "charts": plot_run(result, get_agent_colour(run.submission.agent_id), run.track.under_load),
        "metrics": build_metric_table([result]),
    }


@login_required
@require_POST
def cancel_run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_controlled_run(request.user, get_detail_queryset(), pk)
    with flash_result(request):
        queue.require_cancel(run)
    return redirect(run)


@login_required
@require_POST
def rerun(request: UserRequest, pk: int) -> HttpResponse:
    run = get_controlled_run(request.user, get_detail_queryset(), pk)
    with flash_result(request):
        run = reruns.enqueue_rerun(run, request.user if request.user.is_staff else None)
    return redirect(run)
