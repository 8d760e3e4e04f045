import polars as pl
import pytest

from runner.agents import BuiltIn
from runner.logs.schema import Kind
from runner.run import run
from runner.scenarios import create_scenario
from runner.stream.private_ids import replace_ids
from tests.runner.factories import make_dataset


@pytest.mark.parametrize("scenario", ["quality", "drift"])
def test_private_ids_change_no_score(short_log, scenario):
    settings, agent = create_scenario(scenario, {"deadline_ms": 2000}), BuiltIn({"algorithm": "item_to_item"})
    logged, private = (run(short_log, settings, agent, private_ids=flag) for flag in (False, True))
    assert (private.ctr, private.ctr_ci95, private.f1) == (logged.ctr, logged.ctr_ci95, logged.f1)
    assert logged.ctr > 0


def test_an_article_has_one_new_id_in_every_column_and_unknown_stays_0():
    rows = [
        {"time": 0, "publisher": 0, "user": 7, "article": 5, "page": None, "shown": [6, 9]},
        {"time": 1, "publisher": 0, "user": 0, "article": 6, "page": 5, "kind": Kind.CLICK},
        {"time": 2, "publisher": 0, "user": 7, "article": 0, "page": None},
    ]
    first, second, third = replace_ids(make_dataset(rows).scan()).collect().iter_rows(named=True)
    assert (second["page"], first["shown"][0]) == (first["article"], second["article"])
    assert (second["user"], third["article"], third["user"]) == (0, 0, first["user"])
    assert not {first["publisher"], first["user"], first["article"], *first["shown"]} & {0, 5, 6, 7, 9}
    assert pl.Series([first["article"], *first["shown"]]).n_unique() == 3
