from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status

from portal.agents.models import Agent
from portal.api import schemas
from portal.api.access import TokenRequest
from portal.api.schemas import Listing, Paging, Slug
from portal.services import agents

router = Router(tags=["agents"])


class AgentQuery(Paging):
    team: Slug = ""


def get_own_agent(request: TokenRequest, id: int) -> Agent:
    return get_object_or_404(request.auth.team.agents, pk=id, retired=False)


@router.get("/agents", response=Listing[schemas.Agent], auth=None)
def list_agents(request: HttpRequest, query: Query[AgentQuery]) -> Any:
    agents = Agent.objects.filter(retired=False).select_related("team")
    agents = agents.filter(team__slug=query.team) if query.team else agents
    return {"items": query.paginate(agents), "count": agents.count()}


@router.get("/agents/{id}", response=schemas.Agent, auth=None)
def get_agent(request: HttpRequest, id: int) -> Any:
    return get_object_or_404(Agent, pk=id)


@router.get("/team", response=schemas.Team)
def get_own_team(request: TokenRequest) -> Any:
    """The token's team, with its agents' URLs and configs."""
    team = request.auth.team
    return {"slug": team.slug, "name": team.name, "agents": team.agents.filter(retired=False)}


@router.post("/agents", response={201: schemas.OwnAgent})
def register_agent(request: TokenRequest, definition: schemas.Definition) -> Any:
    """A URL gets the connection check at once."""
    return Status(201, agents.register_agent(request.auth.team, request.auth.user, **definition.model_dump()))


@router.put("/agents/{id}", response=schemas.OwnAgent)
def replace_agent(request: TokenRequest, id: int, definition: schemas.Definition) -> Any:
    """Earlier submissions stay as they were."""
    return agents.update_agent(get_own_agent(request, id), request.auth.user, **definition.model_dump())


@router.post("/agents/{id}/check", response=schemas.OwnAgent)
def check_agent(request: TokenRequest, id: int) -> Any:
    """Run the connection check again. An agent that returns its `proof_token` becomes trusted."""
    agent = get_own_agent(request, id)
    agents.check_agent(agent, request.auth.user)
    return agent
