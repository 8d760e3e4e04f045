"""Any input gives either a valid config or an `InputError` with a short, printable message."""

import json
import tracemalloc

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from recommenders import config
from recommenders.errors import InputError
from recommenders.parameters import get_parameters
from tests.recommenders.invalid_configs import DOTTED_KEY, HEADER, HEX_INTEGER, INVALID_CONFIGS


def build_nested_value(depth, container_type):
    value = 1
    for _ in range(depth):
        value = {"a": value} if container_type is dict else [value]
    return value


TEXTS = st.text(st.sampled_from('a1.-e"\\\0\n\ud800\udfff\u2028é'), max_size=8) | st.sampled_from(
    ["7", "true", "nan", "1e999", "printed", "9" * 5000]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.integers(1, 200) | st.floats() | TEXTS
VALUES = st.recursive(
    SCALARS
    | st.binary(max_size=4)
    | st.builds(pow, st.sampled_from([2, -2]), st.sampled_from([63, 64, 1025, 64_001]))
    | st.builds(build_nested_value, st.sampled_from([3, 900, 5000]), st.sampled_from([dict, list])),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(TEXTS, values, max_size=3),
    max_leaves=4,
)
TOML_VALUES = st.one_of(
    SCALARS.map(json.dumps),
    st.sampled_from([HEX_INTEGER.decode(), "inf", "1979-05-27T07:32:00Z", "0000-01-01", "07:32:00"]),
    st.integers(1, 2000).map(lambda depth: "[" * depth + "]" * depth),
    st.integers(1, 2000).map(lambda depth: "{" + "a." * depth + "a = 1}"),
)


@st.composite
def generate_mappings(draw, values):
    name = draw(st.sampled_from(config.NAMES))
    keys = [
        "algorithm",
        *(parameter.name for parameter in get_parameters(config.load_algorithm_class(name).Config)),
    ]
    return {"algorithm": name} | draw(st.dictionaries(st.sampled_from(keys) | TEXTS, values, max_size=2))


def encode_toml(mapping):
    lines = (
        f'{key} = "{value}"' if value in config.NAMES else f"{key} = {value}"
        for key, value in mapping.items()
    )
    return "\n".join(lines).encode(errors="surrogatepass")


DOCUMENTS = st.one_of(
    generate_mappings(TOML_VALUES).map(encode_toml),
    generate_mappings(SCALARS).map(lambda mapping: json.dumps(mapping).encode()),
    st.binary(),
)


def assert_message_is_safe(error):
    assert str(error).isprintable()
    assert len(str(error)) < 500


def assert_valid_or_rejected(parse, value):
    try:
        resolved = parse(value)
    except InputError as error:
        assert_message_is_safe(error)
    else:
        assert config.loads(config.dumps(resolved).encode()) == resolved


@seed(0)
@settings(max_examples=500)
@given(DOCUMENTS)
def test_loads_returns_a_config_or_raises_input_error(document):
    assert_valid_or_rejected(config.loads, document)


@seed(0)
@settings(max_examples=500)
@given(generate_mappings(VALUES))
def test_resolve_returns_a_config_or_raises_input_error(mapping):
    assert_valid_or_rejected(config.resolve, mapping)


@pytest.mark.parametrize(("document", "expected"), INVALID_CONFIGS.values(), ids=INVALID_CONFIGS)
def test_an_invalid_document_is_rejected_with_its_cause(document, expected):
    with pytest.raises(InputError) as raised:
        config.loads(document)
    assert expected in str(raised.value)
    assert_message_is_safe(raised.value)


@pytest.mark.parametrize(
    ("document", "max_mib"),
    [
        (INVALID_CONFIGS["dotted key of 16 KB"][0], 1),
        (b"[%b]\n" % DOTTED_KEY + b"".join(b"%d%b = 1\n" % (index, DOTTED_KEY) for index in range(60)), 25),
    ],
    ids=["above the limit", "every line at the limit"],
)
def test_dotted_keys_need_bounded_memory(document, max_mib):
    assert len(document) <= config.MAX_BYTES
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            config.loads(document)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < max_mib * 2**20


def test_comments_with_many_dots_are_accepted():
    comments = b"# " + b"." * 120 + b"\n# Tried 0.1, 0.2, 0.3... See docs.example.org.\n"
    assert config.loads(comments * 50 + HEADER) == config.load("most_recent")


@pytest.mark.parametrize(
    "path", ["a\0b", "\ud800", "log\udcff", "a" * 5000], ids=["NUL", "surrogate", "byte", "long"]
)
def test_an_invalid_path_is_rejected(path):
    with pytest.raises(InputError, match="is not a built-in") as raised:
        config.load(path)
    assert_message_is_safe(raised.value)
