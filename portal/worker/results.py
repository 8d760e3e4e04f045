"""What is stored of a result."""

from typing import Any

import msgspec
import numpy as np

from portal.runs.models import DRAW_TYPE
from runner.metrics import METRICS
from runner.result import Result


def get_result_fields(result: Result, ranks_by: str) -> dict[str, Any]:
    """Return the field values of a run that ended with `result`."""
    ranked = result.valid and result.unranked_reason is None
    metrics = _to_json({key: metric.get_value(result) for key, metric in METRICS.items()})
    return {
        "ranked": ranked,
        "score": metrics[ranks_by] if ranked else None,
        "metrics": metrics,
        "draws": np.array(draws, DRAW_TYPE).tobytes() if (draws := result.draws.get(ranks_by)) else None,
        "reason": result.unranked_reason or "",
        "result": _to_json(result),
        **{name: getattr(result, name) for name in ("scoring_rule", "effective_users", "capacity_at_least")},
    }


def _to_json(value: Any) -> Any:
    """Encoding turns NaN and infinity, which the databases reject in JSON, into `None`."""
    return msgspec.json.decode(msgspec.json.encode(value))
