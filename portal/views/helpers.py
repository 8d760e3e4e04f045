"""Helpers that guard views, bind forms, and show an `InputError` to the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.forms import BaseForm
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase

from recommenders.errors import InputError


def get_form_kwargs(request: HttpRequest) -> dict[str, Any]:
    """Return the keyword arguments that bind a form to a POST, even to one with no fields."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


@contextmanager
def capture_errors(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        form.add_error(None, str(error))


@contextmanager
def flash_result(request: HttpRequest, success: str = "") -> Iterator[None]:
    """Flash `success`, or the message of an `InputError`, on the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, success)


class UserRequest(HttpRequest):
    """A request that has passed `login_required`."""

    user: User


def require_admin(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Redirect an anonymous user to sign in, and give 404 to any other user who is not an admin."""

    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_staff:
            raise Http404
        return view(request, **kwargs)

    return login_required(wrapper)
