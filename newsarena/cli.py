"""The command line. A command's file is imported only when that command is called."""

import ast
import signal
import sys
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from recommenders.errors import InputError, format_value

# `import` is a keyword, so its file is `import_.py`.
FILES = {
    path.stem.rstrip("_"): path for path in sorted(Path(__file__).with_name("commands").glob("[a-z]*.py"))
}
# Error messages omit the values of these options, because standard error often goes to a log.
SECRET_OPTIONS = {"--token"}


class StrictCommand(TyperCommand):
    """Rejects a repeated single-valued option, of which the parser would keep only the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        original_args = list(args)  # The parser consumes `args`.
        remaining_args = super().parse_args(ctx, args)
        # A copy of the command in which every option is repeatable collects all the values.
        collector = copy(self)
        collector.params = [copy(parameter) for parameter in self.params]
        options = [
            option for option in collector.params if isinstance(option, TyperOption) and not option.multiple
        ]
        for option in options:
            option.multiple = True
        values_by_name, _, _ = collector.make_parser(ctx).parse_args(original_args)
        for option in options:
            if len(values := values_by_name.get(str(option.name), ())) > 1:
                name = "/".join([*option.opts, *option.secondary_opts])
                omit_values = option.is_flag or name in SECRET_OPTIONS
                details = "" if omit_values else f" ({', '.join(map(format_value, values))})"
                raise InputError(f"{name} is given more than once{details}: give it once.")
        return remaining_args


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(FILES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Enough of a command to list it."""
        path = FILES.get(cmd_name)
        return path and TyperCommand(cmd_name, help=ast.get_docstring(ast.parse(path.read_bytes())))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        module = import_module(f"newsarena.commands.{FILES[str(name)].stem}")
        # Importing Polars makes a blocked system call resume after Ctrl-C.
        signal.siginterrupt(signal.SIGINT, True)
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command(name, cls=StrictCommand, help=module.__doc__, **getattr(module, "OPTIONS", {}))(
            module.command
        )
        return name, typer.main.get_command(app), rest


app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@app.callback()
def show_help() -> None:
    """Replay real news logs at recommender agents, and compare clicks, deadlines, CPU and memory."""


def main() -> None:
    from runner.errors import BenchFault

    try:
        app(prog_name="newsarena")
    except BenchFault as fault:
        sys.exit(f"{fault.log}\nError: {fault}".lstrip())
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
