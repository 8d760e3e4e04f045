from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsarena.testing.site import Site, encode_form
from recommenders import orp

KEYS = st.sampled_from(
    ["context", "simple", "25", "27", "57", "timestamp", "limit", "recs", "id", "domainid"]
)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
)


@pytest.mark.parametrize(
    ("body", "ids"),
    [
        ({"context": {"simple": {"25": "10", "27": "1", "57": str(2**63 - 1)}}}, (1, 2**63 - 1, 10)),
        ({"context": {"simple": {"27": 1, "57": 2**53 + 1}, "clusters": {"33": [1]}}}, (1, 2**53 + 1, 0)),
        ({"context": {"simple": [], "lists": []}, "recs": []}, (0, 0, 0)),
        ({"context": [], "recs": None}, (0, 0, 0)),
        (
            {"context": {"simple": {"25": 1}}, "event_type": "click", "recs": {"ints": {"3": ["7"]}}},
            (0, 0, 7),
        ),
    ],
)
def test_ids_are_parsed_in_every_encoding(body, ids):
    assert orp.read_message(encode_form(orp.EVENT, body)).get_ids() == ids


@pytest.mark.parametrize(
    ("date", "seconds"),
    [
        ("1970-01-01 00:00:29", 29),
        ("1970-01-01T02:00:29+0200", 29),
        ("0000-00-00 00:00:00", None),
        (None, None),
    ],
)
def test_an_update_is_parsed_in_either_date_format(date, seconds):
    update = orp.read_message(encode_form(orp.UPDATE, {"id": 1, "domainid": 1, "created_at": date}))
    assert update.parse_publication_time() == seconds


@given(st.sampled_from(orp.TYPES), JSON)
def test_any_json_is_rejected_or_handled_without_corrupting_state(message_type, body):
    site, message = Site("most_popular"), None
    with suppress(ValueError):
        message = orp.read_message(encode_form(message_type, body))
    if message is not None:
        site.agent.handle(message)
    site.read(1, 10, publisher=424_242)
    assert site.request(publisher=424_242) == [10]


@given(st.lists(st.integers(1, 2**63 - 1)))
def test_a_reply_round_trips(articles):
    assert orp.read_reply(orp.write_reply(articles)) == articles
