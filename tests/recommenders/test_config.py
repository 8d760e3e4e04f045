import subprocess
import sys
from importlib import import_module
from typing import Annotated, Literal

import pytest
from msgspec import Struct

from newsarena.testing import Contract
from recommenders import config
from recommenders.errors import InputError
from recommenders.parameters import Parameter, about, convert, get_parameters


@pytest.mark.parametrize("name", config.NAMES)
def test_a_config_round_trips_through_toml(name):
    assert config.loads(config.dumps(config.load(name)).encode()) == config.load(name)


@pytest.mark.parametrize("name", config.NAMES)
def test_every_algorithm_has_contract_tests(name):
    import_module(f"tests.recommenders.algorithms.test_{name}")
    assert name in {tests.algorithm for tests in Contract.__subclasses__()}


@pytest.mark.parametrize(
    "data",
    [
        b'algorithm = "most_popular"\nwindow_s = 60\nfallback = false',
        b'\xef\xbb\xbf# mine\r\n\r\nalgorithm = "most_popular"\r\nwindow_s = "60"\r\nfallback = "False"\r\n',
        b'\n {"algorithm": "most_popular", "window_s": 60.0, "fallback": false}',
    ],
)
def test_toml_and_json_give_the_same_config(data, tmp_path):
    (tmp_path / "config").write_bytes(data)
    assert config.load(tmp_path / "config") == config.load("most_popular") | {
        "window_s": 60,
        "fallback": False,
    }


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"", "names no algorithm.*blend"),
        (b'algorithm = "os.path"', "no algorithm 'os.path'.*most_popular"),
        (b'algorithm = "__init__"', "no algorithm"),
        (b"algorithm = [1]", "no algorithm"),
        (b'algorithm = "most_recent"\nsise = 5', "no parameter 'sise'.*size"),
        (
            b'algorithm = "most_recent"\nsize = 1.5',
            "size cannot be 1.5: give an integer from 1 up to 10,000",
        ),
        (b'algorithm = "most_recent"\nsize = 10001', "size cannot be 10001"),
        (b'algorithm = "most_recent"\nsize = true', "size cannot be True"),
        (b'algorithm = "most_popular"\nwindow_s = nan', "window_s cannot be nan"),
        (b'algorithm = "reddit"\nformula = "x"', "formula.*one of corrected, printed"),
        (b"algorithm = blend", "cannot be read.*line 1"),
        (b"\xff\xfe", "cannot be read.*UTF-8"),
        pytest.param(b"a = " + b"[" * 9000, "cannot be read", id="deep"),
        pytest.param(b"#" * 20_000, "at most 16,384 bytes", id="long"),
    ],
)
def test_an_invalid_config_is_rejected_with_the_cause_and_allowed_values(data, expected_message):
    with pytest.raises(InputError, match=expected_message):
        config.loads(data)


def test_a_mistyped_name_lists_the_built_ins():
    with pytest.raises(InputError, match=r"blnd is not a built-in.*blend"):
        config.load("blnd")


def test_parameters_describe_any_struct():
    class Settings(Struct):
        views: Annotated[int, about("Views.", 1, 9, search=(2, 4))] | None = None
        order: Literal["a", "b"] = "a"

    assert get_parameters(Settings) == [
        Parameter("views", int, None, 1, 9, None, "Views.", (2, 4)),
        Parameter("order", str, "a", None, None, ("a", "b"), "", None),
    ]
    assert convert({"views": "3"}, Settings) == Settings(views=3)


def test_most_popular_imports_no_large_library():
    code = (
        "import sys, recommenders.server as server; server.Agent({'algorithm': 'most_popular'});"
        "print({'numpy', 'polars', 'django', 'typer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
