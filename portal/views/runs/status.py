"""The health check and the queue page."""

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from portal.runs.models import Run, Worker
from portal.services.queue import find_blocking_reason
from portal.views.helpers import require_admin

MAX_LISTED_RUNS = 100


@never_cache
@require_safe
def check_health(request: HttpRequest) -> HttpResponse:
    """Report healthy while the database responds, since submitting needs neither workers nor Redis."""
    try:
        queued = Run.objects.filter(state=Run.State.QUEUED).count()
        return JsonResponse({"ok": True, "workers": Worker.objects.filter_alive().count(), "queued": queued})
    except Error:
        return JsonResponse({"ok": False}, status=503)


@require_admin
@require_safe
def show_queue(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.defer("result", "log").select_related(
        "submission__agent", "submission__team", "track__campaign", "track__hardware", "split"
    )
    alive = list(Worker.objects.filter_alive())
    offers = [worker.hardware for worker in alive]
    running = {run.worker: run for run in runs.filter(state=Run.State.RUNNING)}
    queued = runs.filter(state=Run.State.QUEUED)
    failed = runs.filter(state=Run.State.FAILED, infrastructure_failed=True, void_reason="", rerun=None)
    infrastructure_failed = failed.order_by("-ended_at")
    context = {
        "workers": [(worker, worker in alive, running.get(worker.name)) for worker in Worker.objects.all()],
        "alive": len(offers),
        "ticking": Worker.objects.filter_ticking().exists(),
        "running": len(running),
        "waiting": queued.count(),
        "queued": [
            (run, find_blocking_reason(offers, run) or run.reason) for run in queued[:MAX_LISTED_RUNS]
        ],
        "infrastructure_failed": [(run, run.reason) for run in infrastructure_failed[:MAX_LISTED_RUNS]],
    }
    return render(request, "runs/queue.html", context)
