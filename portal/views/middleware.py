"""Middleware that rejects requests before they reach a view."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]
PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def refuse_unknown_proxy(get_response: Handler) -> Handler:
    """Reject proxied requests to a private portal, which allows agents on loopback addresses."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.ONLY_THIS_MACHINE and any(name in request.headers for name in PROXY_HEADERS):
            return _reject_request(403, "This portal is behind a proxy: set NEWSARENA_PUBLIC_URL.")
        return get_response(request)

    return middleware


def limit_size(get_response: Handler) -> Handler:
    """Limit the request size. Django limits form fields, but writes an upload of any size to disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if size > limit and request.user.is_staff:
            limit = settings.MAX_UPLOAD_BYTES
        if size > limit:
            return _reject_request(413, f"The upload is over the limit of {limit >> 20:,} MB.")
        return get_response(request)

    return middleware


def _reject_request(status: int, text: str) -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain")
