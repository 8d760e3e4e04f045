from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError

from portal.api import agents, campaigns, runs, submissions
from portal.api.access import CallerThrottle, TeamTokenAuth
from recommenders.errors import InputError

# Authentication is the default, so that a new endpoint cannot be public by mistake.
api = NinjaAPI(
    title="newsarena",
    version="1",
    description="Browsing needs no account. Writing needs a token from your team's page.",
    urls_namespace="api",
    auth=TeamTokenAuth(),
    throttle=CallerThrottle("1200/m"),
    docs=Swagger({"validatorUrl": None}),
)
for module in (campaigns, agents, submissions, runs):
    api.add_router("", module.router)


@api.exception_handler(InputError)
def handle_input_error(request: HttpRequest, error: InputError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=getattr(error, "status", 400))


@api.exception_handler(Http404)
def handle_not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return api.create_response(request, {"detail": str(error) or "Not found."}, status=404)


@api.exception_handler(AuthenticationError)
def handle_authentication_error(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "The API token is missing, wrong or revoked: make one on your team's page."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


urlpatterns = [path("", api.urls)]
