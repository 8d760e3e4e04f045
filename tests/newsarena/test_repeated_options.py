import pytest
from typer.core import TyperOption
from typer.main import get_command

from newsarena import cli
from newsarena.run_options import parse_pairs
from recommenders.errors import InputError
from tests.newsarena.running import run_command

REPLAY = ["replay", "log.csv", "--agent", "random"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            [*REPLAY, "--hardware", "tiny", "--hardware=small"],
            "--hardware is given more than once ('tiny', 'small')",
        ),
        ([*REPLAY, "--day-first", "--month-first"], "--day-first/--month-first is given more than once"),
        (
            [*REPLAY, "--set", "limit=1", "--set", "limit =2"],
            "--set 'limit' is given more than once ('1', '2')",
        ),
        (
            [*REPLAY, "--hardware", "cores=1,Cores=2"],
            "The hardware's cores is given more than once ('1', '2')",
        ),
    ],
)
def test_a_repeated_option_or_key_is_rejected(arguments, expected, tmp_path):
    process = run_command(*arguments, cwd=tmp_path)
    assert (process.returncode, process.stderr) == (1, f"Error: {expected}: give it once.\n")


def parse_arguments(name, arguments):
    """Return the command and its parsed parameters, without running it."""
    group = get_command(cli.app)
    _, command, _ = group.resolve_command(group.context_class(group), [name])
    return command, command.make_context(name, list(arguments), resilient_parsing=True).params


@pytest.mark.parametrize("name", sorted(set(cli.FILES) - {"manage"}))
def test_every_option_of_every_command_is_either_repeatable_or_rejected(name):
    command, _ = parse_arguments(name, [])
    options = [parameter for parameter in command.params if isinstance(parameter, TyperOption)]
    assert options
    for option in options:
        flag = option.opts[0]
        arguments = [flag, flag] if option.is_flag else [flag, "1", flag, "2"]
        if option.multiple:
            assert list(parse_arguments(name, arguments)[1][option.name]) == ["1", "2"]
        else:
            with pytest.raises(InputError, match=f"{flag}.* is given more than once"):
                parse_arguments(name, arguments)


def test_manage_passes_repeated_options_through():
    arguments = ["dumpdata", "--exclude", "auth", "--exclude", "sessions"]
    assert list(parse_arguments("manage", arguments)[1]["arguments"]) == arguments


def test_a_value_that_equals_an_option_name_is_not_a_repeat():
    assert parse_arguments("serve", ["random", "--token", "--token"])[1]["token"] == "--token"


def test_the_message_for_a_repeated_token_omits_its_values():
    with pytest.raises(InputError, match=r"^--token is given more than once: give it once\.$"):
        parse_arguments("serve", ["random", "--token", "secret1", "--token", "secret2"])


def test_header_names_are_compared_without_case_and_their_values_are_omitted():
    assert parse_pairs("--header", ["X-Key: 1", "X-Other: 1"], ":") == {"X-Key": "1", "X-Other": "1"}
    with pytest.raises(InputError, match=r"^--header 'x-key' is given more than once: give it once\.$"):
        parse_pairs("--header", ["X-Key: secret1", "x-key: secret2"], ":")


def test_a_repeated_path_type_is_rejected():
    with pytest.raises(InputError, match=r"--path 'item_update' is given more than once \('/a', '/b'\)"):
        parse_pairs("--path", ["item_update=/a", "item_update=/b"])
