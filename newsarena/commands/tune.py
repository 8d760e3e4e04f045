"""Search for an algorithm's best parameters, or for the best algorithm on given hardware."""

from itertools import count
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from newsarena.log_options import Logs, with_log_options
from newsarena.run_options import Json, Profile, Settings, parse_pairs
from newsarena.terminal.progress import ProgressBar
from recommenders import config
from runner.errors import InputError
from runner.hosts import parse_hardware
from runner.logs import open_log
from runner.metrics import METRICS
from runner.references import parse_agent
from runner.scenarios import create_scenario
from runner.tune import DEFAULT_TRIALS, EARLIER_SHARE, Trial, Tuner, Tuning

CTR = METRICS["ctr"]


@with_log_options
def command(
    name: Annotated[
        str, typer.Argument(metavar="FILE|NAME", help="A recommender, several with commas between, or `all`.")
    ],
    logs: Logs,
    *,
    param: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Fix a parameter; may be repeated.")
    ] = None,
    ranges: Annotated[
        list[str] | None, typer.Option("--range", metavar="KEY=LOW:HIGH", help="Search within these bounds.")
    ] = None,
    hardware: Profile = None,
    rate: Annotated[float | None, typer.Option(help="Messages a second that a config must hold.")] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=1, help=f"Configs to try: {DEFAULT_TRIALS}, unless there is a time limit."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=1, help="Start no trial after this long.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The config to write: NAME-tuned.toml.")
    ] = None,
    settings: Settings = None,
    json: Json = False,
    log_options: dict[str, Any],
) -> None:
    agents = [parse_agent(part.strip()) for part in (config.NAMES if name == "all" else name.split(","))]
    scenario, profile = (
        create_scenario("quality", parse_pairs("--set", settings)),
        parse_hardware(hardware) if hardware else None,
    )
    bounds = {key: _parse_range(key, text) for key, text in parse_pairs("--range", ranges).items()}
    tuner = Tuner(agents, scenario, profile, rate, parse_pairs("--param", param), bounds)
    path = out or _find_free_path(agents[0].get_name() if len(agents) == 1 else "best")
    if path.is_dir() or not path.parent.is_dir() or path.resolve() in [log.resolve() for log in logs]:
        raise InputError(
            f"The config cannot be written to {path}: name a new file in a directory that exists."
        )

    def on_trial(trial: Trial, best: Trial | None) -> None:
        mark = ", best so far" if trial is best else ""
        bar.print_line(
            f"Trial {len(tuner.trials)}: {_format_score(trial)}{mark}  {_format_config(trial, tuner)}"
        )
        if trial is best:
            path.write_text(config.dumps(trial.config))

    with ProgressBar(every_stage=False) as bar:
        tuner.progress, tuner.on_trial = bar, on_trial
        dataset = open_log(logs, **log_options)
        tuning = tuner.tune(dataset, trials, seconds)
    path.write_text(config.dumps(tuning.best.config))

    if json:
        report = msgspec.to_builtins(tuning) | {"out": str(path), "synthetic": dataset.info.synthetic}
        print(msgspec.json.encode(report).decode())
    else:
        log = dataset.info.name + (" (synthetic)" if dataset.info.synthetic else "")
        print(f"\nThe best of {len(tuning.trials)} trials on the first {EARLIER_SHARE:.0%} of {log}:")
        print(f"  {_format_config(tuner.best or tuning.best, tuner)}")
        print(*_format_validation(tuning), f"Wrote {path}.", sep="\n")


def _parse_range(key: str, text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--range {key}={text} is not two numbers: write it as {key}=LOW:HIGH.") from None
    return low, high


def _find_free_path(stem: str) -> Path:
    names = (Path(f"{stem}-tuned{f'-{number}' if number > 1 else ''}.toml") for number in count(1))
    return next(path for path in names if not path.exists())


def _format_score(trial: Trial) -> str:
    return f"ruled out. {trial.ruled_out}" if trial.ruled_out else f"CTR {CTR.format(trial.ctr)}"


def _format_config(trial: Trial, tuner: Tuner) -> str:
    space = tuner.spaces[trial.config["algorithm"]]
    return " ".join([space.agent.get_name(), *(f"{name}={trial.config[name]:g}" for name in space.ranges)])


def _format_validation(tuning: Tuning) -> list[str]:
    if not (tuning.winner and tuning.default):
        return ["It was not tried on the rest of the log."]
    lines = [
        "On the rest, which the search never saw:",
        f"  winner   {_format_score(tuning.winner)}",
        f"  default  {_format_score(tuning.default)}",
    ]
    if tuning.gain_ci95:
        low, high = tuning.gain_ci95
        comparison = "tied with" if tuning.tied else "better than" if low + high > 0 else "worse than"
        gain = f"{CTR.format(low)} to {CTR.format(high)}"
        lines.append(f"The winner is {comparison} the default (95% interval of its gain: {gain}).")
    if tuning.best.config != tuning.winner.config:
        lines.append("The winner scored below the default there, so the default is the answer.")
    return lines
