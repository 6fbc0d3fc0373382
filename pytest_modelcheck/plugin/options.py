"""The command line and the ini settings."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..check import Settings

# name: (type, metavar, help). Each is both --modelcheck-NAME and the ini setting modelcheck_NAME.
_SETTINGS: dict[str, tuple[type, str, str]] = {
    "seed": (int, "N", "seed of every search and simulation (default: 0)"),
    "workers": (int, "N", "processes for a simulation (default: as many as repay their start)"),
    "scheduler": (str, "ADDRESS", "Dask scheduler to simulate on"),
    "timeout": (float, "SECONDS", "time limit of each check (default: 300)"),
    "cache": (str, "DIR", "folder that keeps replicates for later runs (default: none)"),
    "inconclusive": (str, "fail|warn", "whether an undecided check makes the run red (default: fail)"),
}
_REPORT_HELP = "write the results to a .html or .json file"
# pytest's native TOML tables refuse a number for a string setting, and older versions have no numeric types.
_INI_TYPES: dict[type, Any] = {int: "int", float: "float"} if pytest.version_tuple[:2] >= (8, 4) else {}


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("modelcheck", "checks of models and estimators")
    group.addoption("--modelcheck", action="store_true", help="run the checks, which are otherwise skipped")
    for name, (kind, metavar, text) in _SETTINGS.items():
        group.addoption(f"--modelcheck-{name}", type=kind, metavar=metavar, help=text)
        parser.addini(f"modelcheck_{name}", text, type=_INI_TYPES.get(kind), default=None)
    group.addoption(
        "--modelcheck-report", action="append", metavar="PATH", help=f"{_REPORT_HELP}; repeatable"
    )
    parser.addini("modelcheck_report", _REPORT_HELP, type="paths")
    group.addoption(
        "--modelcheck-replay", metavar="N:REPLICATE[:TRUTH]", help="rerun one fit in this process"
    )


def adjust_xdist(parsed: Any, args: list[str]) -> None:
    """Keep a study's checks on one xdist worker, unless --dist says otherwise, and a replay on none."""
    if getattr(parsed, "modelcheck", False) and getattr(parsed, "numprocesses", None):
        if parsed.modelcheck_replay is None:
            args.insert(0, "--dist=loadgroup")
        else:
            args.insert(args.index("--") if "--" in args else len(args), "--numprocesses=0")


def refuse_idle_options(config: pytest.Config) -> None:
    """Without the flag these would quietly do nothing."""
    for option in ("--modelcheck-report", "--modelcheck-replay"):
        if config.getoption(option) is not None:
            raise pytest.UsageError(f"{option} runs no check by itself: add --modelcheck.")


def settings_of(config: pytest.Config) -> "Settings":
    from ..check import Settings, cache_folder

    names = ("seed", "workers", "scheduler", "timeout")
    chosen = {name: value for name in names if (value := _setting(config, name)) is not None}
    return Settings(**chosen, **_replay(_given(config, "replay")), cache=cache_folder(_cache_path(config)))


def on_inconclusive(config: pytest.Config) -> str:
    policy: str = _setting(config, "inconclusive") or "fail"
    if policy not in ("fail", "warn"):
        raise pytest.UsageError(f"--modelcheck-inconclusive is fail or warn, not {policy!r}.")
    return policy


def report_paths(config: pytest.Config) -> list[Path]:
    paths = [
        config.invocation_params.dir / Path(text).expanduser() for text in _given(config, "report") or []
    ]
    return paths or list(config.getini("modelcheck_report"))


def runs_tests(config: pytest.Config) -> bool:
    only_lists = (
        "collectonly",
        "setuponly",
        "setupplan",
        "showfixtures",
        "show_fixtures_per_test",
        "markers",
    )
    return not any(
        getattr(config.known_args_namespace, name, False) for name in (*only_lists, "help", "version")
    )


def _cache_path(config: pytest.Config) -> Path | None:
    """From where pytest was started, or for an ini setting from the root of the project."""
    text = _setting(config, "cache")
    start = config.rootpath if _given(config, "cache") is None else config.invocation_params.dir
    return start / Path(text).expanduser() if text else None


def _given(config: pytest.Config, name: str) -> Any:
    """An option of the command line. Until the conftest files have loaded, only a first parse has it."""
    option = f"modelcheck_{name}"
    given = getattr(config.option, option, None)
    return getattr(config.known_args_namespace, option, None) if given is None else given


def _setting(config: pytest.Config, name: str) -> Any:
    if (given := _given(config, name)) is not None:
        return given
    kind, metavar, _ = _SETTINGS[name]
    try:
        written = config.getini(f"modelcheck_{name}")
        return None if written in (None, "") else kind(written)
    except (TypeError, ValueError, pytest.UsageError) as error:
        raise pytest.UsageError(f"Write the setting as modelcheck_{name} = {metavar}: {error}") from None


def _replay(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    size, _, rest = text.partition(":")
    replicate, _, truth = rest.partition(":")
    with suppress(ValueError, SyntaxError, AttributeError):
        if size.isdecimal() and replicate.isdecimal() and int(size) > 0:
            pairs = tuple(ast.literal_eval(truth or "{}").items())
            return {"replay": (int(size), int(replicate)), "replay_truth": pairs}
    raise pytest.UsageError(
        f"--modelcheck-replay={text} must be a sample size and a replicate, such as 400:17, and then a dict "
        "if the truth has a range. Copy it from the failure's message."
    )
