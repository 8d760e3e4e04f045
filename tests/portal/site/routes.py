"""Every route of the portal, by the audience that may use it."""

ROUTES = {
    "anyone": """
        GET /
        GET /health
        GET /accounts/signup/
        GET /accounts/login/
        GET /accounts/logout/
        GET /accounts/inactive/
        GET /teams/{team}/
        GET /join/{invitation}/
        GET /agents/
        GET /agents/{agent}/
        GET /agents/{remote}/
        GET /campaigns/
        GET /campaigns/{campaign}/
        GET /campaigns/{campaign}/leaderboard/
        GET /campaigns/{campaign}/leaderboard.csv
        GET /campaigns/{campaign}/leaderboard.json
        GET /campaigns/{campaign}/overview/
        GET /campaigns/{campaign}/history/
        GET /campaigns/{campaign}/compare/
        GET /campaigns/{campaign}/best-for-my-hardware/?load=1&memory=99
        GET /runs/
        GET /runs/{run}/
        GET /api/v1/docs
        GET /api/v1/openapi.json
        GET /api/v1/campaigns
        GET /api/v1/campaigns/{campaign}
        GET /api/v1/campaigns/{campaign}/leaderboard
        GET /api/v1/campaigns/{campaign}/submissions
        GET /api/v1/submissions/{submission}
        GET /api/v1/agents
        GET /api/v1/agents/{remote}
        GET /api/v1/runs
        GET /api/v1/runs/{run}
    """,
    "nobody": """
        GET /api/v1/
    """,
    "signed in": """
        GET /accounts/password/
        GET /teams/
        GET /campaigns/{campaign}/submit/
        GET /campaigns/{campaign}/practice/
        GET /api/v1/team
        POST /api/v1/agents
    """,
    "team": """
        GET /teams/{team}/tokens/new/
        POST /teams/{team}/members/{member}/remove/
        GET /teams/{team}/agents/url/
        GET /teams/{team}/agents/config/
        GET /teams/{team}/agents/file/
        GET /agents/{remote}/url/
        GET /agents/{agent}/config/
        GET /agents/{agent}/file/
        POST /agents/{checked}/check/
        POST /agents/{agent}/remove/
        POST /submissions/{submission}/choose/
        POST /submissions/{submission}/withdraw/
        PUT /api/v1/agents/{agent}
        POST /api/v1/agents/{checked}/check
        POST /api/v1/campaigns/{campaign}/submissions
        POST /api/v1/submissions/{submission}/choose
        POST /api/v1/submissions/{submission}/withdraw
        POST /api/v1/runs/{run}/cancel
        POST /api/v1/runs/{run}/again
    """,
    "owner": """
        GET /teams/{team}/rename/
        POST /teams/{team}/members/{member}/role/
        POST /teams/{team}/invitations/new/
        POST /teams/{team}/invitations/revoke/
        POST /teams/{team}/tokens/{token}/revoke/
    """,
    "team or admin": """
        POST /runs/{run}/cancel/
        POST /runs/{run}/again/
    """,
    "admin": """
        GET /admin/
        GET /runs/queue/
        GET /baselines/config/
        GET /baselines/file/
        POST /agents/{remote}/approve/
        GET /admin/datasets/
        GET /admin/datasets/{dataset}/
        GET /admin/datasets/{dataset}/rename/
        POST /admin/datasets/{dataset}/retry/
        POST /admin/datasets/{dataset}/remove/
        GET /admin/hardware/
        GET /admin/hardware/{hardware}/
        GET /admin/new-campaign/
        GET /admin/campaigns/{campaign}/
        GET /admin/campaigns/{campaign}/edit/
        POST /admin/campaigns/{campaign}/close/
        POST /admin/campaigns/{campaign}/remove/
        GET /admin/campaigns/{campaign}/tracks/new/
        GET /admin/campaigns/{campaign}/tracks/{track}/
        POST /admin/campaigns/{campaign}/tracks/{track}/remove/
        GET /admin/campaigns/{campaign}/tracks/{track}/hardware/
        POST /admin/campaigns/{campaign}/tracks/{track}/cancel/
        POST /admin/rounds/{split}/run/{submission}/
        POST /admin/entries/{entry}/decide/
        GET /admin/entries/{entry}/disqualify/
        GET /admin/entries/{entry}/reinstate/
        GET /admin/entries/{entry}/grant/
        GET /admin/runs/{run}/void/
        POST /admin/rounds/{split}/publish/
    """,
}


def list_routes(route_values):
    """Return each route as (audience, method, URL)."""
    return [
        (audience, *line.format(**route_values).split())
        for audience, lines in ROUTES.items()
        for line in lines.strip().splitlines()
    ]
