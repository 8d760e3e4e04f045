"""A form that is posted twice acts once.

Django masks the CSRF token anew for each rendered page. A digest of a POST that includes the masked token
therefore identifies one submission of one page, and serves as its idempotency key.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.core.cache import cache
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.crypto import salted_hmac

from portal.views.middleware import Handler

RECORD_TTL_S = 600
WAIT_TIMEOUT_S = 30
POLL_INTERVAL_S = 0.05


class PostRecord(NamedTuple):
    """What the cache holds about the first POST with a given digest."""

    nonce: str
    completed: bool = False
    redirect_url: str = ""
    flash_messages: tuple[tuple[int, str], ...] = ()


@dataclass
class FormPost:
    """The idempotency state of one request."""

    digest: str
    nonce: str
    is_duplicate: bool
    has_secret: bool = False

    def derive_secret(self) -> str:
        """Return 256 bits, in hex, that are the same for this POST and for its duplicates.

        The cache holds `nonce` but only a hash of `digest`, so the database does not reveal the secret.
        After this call a duplicate runs the view with `is_duplicate` set, and the view must store nothing.
        """
        self.has_secret = True
        return salted_hmac("form-secret", self.nonce + self.digest, algorithm="sha256").hexdigest()


def get_form_post(request: HttpRequest) -> FormPost | None:
    """Return `None` for a request that is not deduplicated, such as a script's."""
    return vars(request).get("form_post")


class IdempotentFormMiddleware:
    """Must follow the CSRF, authentication and message middleware in `MIDDLEWARE`."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        post = get_form_post(request)
        if post and not post.is_duplicate:
            _record_response(request, post, response)
        return response

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if getattr(view, "csrf_exempt", False) or not _is_page_post(request):
            return None
        digest, nonce = _compute_post_digest(request), secrets.token_hex(32)
        record = _claim_or_wait(_make_cache_key(digest), nonce)
        if not record:
            return render(request, "409.html", status=409)
        if record.redirect_url:
            return _replay_redirect(request, record)
        vars(request)["form_post"] = FormPost(digest, record.nonce, is_duplicate=record.completed)
        return None


def _is_page_post(request: HttpRequest) -> bool:
    """A script sends the token in a header, or copies the cookie. Neither identifies a page."""
    if request.method != "POST" or not request.user.is_authenticated:
        return False
    token = request.POST.get("csrfmiddlewaretoken")
    return bool(token) and token != request.COOKIES.get(settings.CSRF_COOKIE_NAME)


def _compute_post_digest(request: HttpRequest) -> str:
    files = [
        (field_name, file.name, _compute_file_digest(file))
        for field_name, uploads in request.FILES.lists()
        for file in uploads
    ]
    content = [request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _compute_file_digest(file: UploadedFile) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def _make_cache_key(digest: str) -> str:
    # A full cache evicts its lowest keys, so the leading 0 keeps these from displacing the rate limits.
    return f"0-form-{hashlib.sha256(digest.encode()).hexdigest()}"


def _claim_or_wait(cache_key: str, nonce: str) -> PostRecord | None:
    """Return this request's new record or the first POST's completed one; `None` after `WAIT_TIMEOUT_S`."""
    claim, deadline = PostRecord(nonce), time.monotonic() + WAIT_TIMEOUT_S
    while True:
        # `get` deletes an expired row, which two concurrent calls of `add` could both overwrite.
        record: PostRecord | None = cache.get(cache_key)
        if record and record.completed:
            return record
        if not record and cache.add(cache_key, claim, RECORD_TTL_S):
            return claim
        if time.monotonic() >= deadline:
            return None
        time.sleep(POLL_INTERVAL_S)


def _record_response(request: HttpRequest, post: FormPost, response: HttpResponse) -> None:
    """Views redirect after they act. After form errors or an exception, a duplicate runs the view again."""
    cache_key, record = _make_cache_key(post.digest), PostRecord(post.nonce, completed=True)
    if isinstance(response, HttpResponseRedirect):
        storage: Any = messages.get_messages(request)
        flash_messages = tuple((message.level, str(message)) for message in storage)
        storage.used = False
        record = record._replace(redirect_url=response.url, flash_messages=flash_messages)
    if record.redirect_url or post.has_secret:
        cache.set(cache_key, record, RECORD_TTL_S)
    else:
        cache.delete(cache_key)


def _replay_redirect(request: HttpRequest, record: PostRecord) -> HttpResponse:
    for level, text in record.flash_messages:
        # The browser already has the message if it stored the first response's cookie.
        if Message(level, text) not in messages.get_messages(request):
            messages.add_message(request, level, text)
    return HttpResponseRedirect(record.redirect_url)
