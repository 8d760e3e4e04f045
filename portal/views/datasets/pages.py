from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from portal.datasets.models import Dataset
from portal.runs.models import Worker
from portal.services import datasets
from portal.views.charts import Axis, Chart, Line
from portal.views.datasets.forms import CutForm, ReaderForm, RenameForm, UploadForm
from portal.views.helpers import UserRequest, flash_result, get_form_kwargs, require_admin

CHARTS = {
    "views_by_hour": ("Traffic by time of day", "Hour (UTC)", "Views", "All days together."),
    "users_by_visits": ("Visits per user", "Visits", "Users", "A visit ends after 45 idle minutes."),
    "articles_by_lifetime": ("Article lifetimes", "Lifetime", "Articles", "From the first read to the last."),
}


@require_admin
def list_datasets(request: UserRequest) -> HttpResponse:
    form, reader = UploadForm(**get_form_kwargs(request)), ReaderForm(**get_form_kwargs(request))
    if form.is_valid() and reader.is_valid():
        return redirect(form.save(reader.get_options()))
    context = {"form": form, "reader": reader, "datasets": Dataset.objects.filter(listed=True)}
    return render(request, "datasets/list.html", context)


@require_admin
def show_dataset(request: UserRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    if "HX-Request" in request.headers:
        return HttpResponseClientRefresh() if dataset.ready or dataset.error else HttpResponse(status=204)
    context: dict[str, Any] = {"dataset": dataset, "no_worker": not Worker.objects.filter_alive().exists()}
    if dataset.error:
        context["reader"] = ReaderForm(initial=dataset.options) if dataset.uploads else ""
    elif dataset.ready and dataset.listed:
        context["form"] = form = CutForm(dataset, **get_form_kwargs(request))
        if form.is_valid():
            return redirect(form.save())
        context["charts"] = [_make_chart(dataset.profile[key], *labels) for key, labels in CHARTS.items()]
    return render(request, "datasets/detail.html", context)


@require_admin
def rename_dataset(request: UserRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    form = RenameForm(**get_form_kwargs(request), instance=dataset)
    if form.is_valid():
        # A worker may be writing the other fields.
        dataset.save(update_fields=["name"])
        return redirect(dataset)
    return render(request, "form.html", {"form": form, "title": "Rename the dataset"})


@require_admin
@require_POST
def retry_import(request: UserRequest, pk: int) -> HttpResponse:
    dataset, reader = get_object_or_404(Dataset, pk=pk), ReaderForm(data=request.POST)
    if not reader.is_valid():
        return render(request, "datasets/detail.html", {"dataset": dataset, "reader": reader})
    datasets.retry_import(dataset, reader.get_options() if dataset.uploads else dataset.options)
    return redirect(dataset)


@require_admin
@require_POST
def delete_dataset(request: UserRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    with flash_result(request, f"{dataset} is deleted."):
        datasets.delete_dataset(dataset)
    return redirect("datasets:list")


def _make_chart(counts: list[tuple[str, int]], title: str, x: str, y: str, note: str) -> Chart:
    line = Line(y, [label for label, _ in counts], [count for _, count in counts])
    return Chart(title, Axis(x), Axis(y), [line], kind="bar", note=note)
