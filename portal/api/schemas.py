"""Request and response schemas. A response contains only the fields that are declared here."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from ninja import Field, Schema
from pydantic import ConfigDict

Item = TypeVar("Item")
Slug = Annotated[str, Field(pattern=r"^[-\w]*$", max_length=60)]


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)

    def paginate(self, items: Any) -> Any:
        return items[self.offset : self.offset + self.limit]


class Listing(Schema, Generic[Item]):
    items: list[Item]
    count: int


class Track(Schema):
    slug: str
    name: str
    scenario: str
    settings: dict[str, Any]
    hardware: str | None = Field(None, alias="hardware.name")
    repeats: int
    ranks_by: str
    in_rounds: bool


class DatasetSplit(Schema):
    number: int = Field(description="0 is practice.")
    due_at: datetime | None
    published: bool


class Campaign(Schema):
    slug: str
    name: str
    description: str
    phase: str
    opens_at: datetime
    closes_at: datetime | None
    daily_quota: int
    synthetic: bool = Field(alias="dataset.synthetic")
    tracks: list[Track]
    parts: list[DatasetSplit] = Field(alias="splits")


class Agent(Schema):
    id: int
    name: str
    team: str | None = Field(None, alias="team.name")
    hosted: bool
    algorithm: str


class OwnAgent(Agent):
    """An agent as its team sees it. Header values are never returned."""

    url: str
    urls_by_type: dict[str, str]
    config: dict[str, Any]
    trusted: bool = Field(alias="can_be_submitted", description="Whether it may be submitted.")
    proof_token: str = Field(alias="verification_token", description="A URL returns it to be verified.")
    findings: list[dict[str, str]]
    round_trip_ms: float | None


class Definition(Schema):
    """Give `url` or `config`."""

    model_config = ConfigDict(extra="forbid")

    name: str
    url: str = ""
    urls_by_type: dict[str, str] = {}
    headers: dict[str, str] = {}
    config: dict[str, Any] | None = Field(None, examples=[{"algorithm": "most_popular"}])


class Team(Schema):
    slug: str
    name: str
    agents: list[OwnAgent]


class NewSubmission(Schema):
    agent: int = Field(description="The id of one of the team's agents.")


class Run(Schema):
    id: int
    submission: int
    campaign: str
    track: str
    round: int
    repeat: int
    agent: str
    team: str | None
    synthetic: bool
    state: str
    progress: float
    ranks_by: str
    score: float | None = Field(description="Null unless the run ranks and its round is published.")
    at_least: bool = Field(description="The capacity search ended before the agent's limit.")
    replaces: int | None = Field(description="The run that this one repeats.")
    page: str


class RunDetail(Run):
    stage: str
    place: int | None = Field(description="A queued run's estimated position, from 1.")
    obstacle: str = Field(description="Why no worker will claim it.")
    why_unranked: str
    result: dict[str, Any] | None = Field(description="As `newsarena replay --json` prints it.")


class Submission(Schema):
    id: int
    campaign: str
    agent: Agent = Field(description="As it is now.")
    hosted: bool
    algorithm: str = Field(description="As it was submitted.")
    created_at: datetime
    withdrawn: bool
    runs: list[Run]
