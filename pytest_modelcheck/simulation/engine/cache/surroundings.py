"""What a fit may depend on though its study does not hold it: libraries' settings, servers and processes."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from datetime import date
from typing import Any

from .contents import Contents
from .inputs import is_incidental

# What a fit reads in another process cannot be watched.
_PROCESS_POOLS = {
    "multiprocessing": {"Pool", "Process"},
    "concurrent": {"ProcessPoolExecutor"},
    "joblib": {"Parallel"},
}
# These connect in native code, with no audit event.
_NATIVE_CLIENTS = frozenset(
    {"psycopg", "psycopg2", "pyodbc", "MySQLdb", "pymssql", "cx_Oracle", "connectorx", "grpc"}
    | {"adbc_driver_manager", "adbc_driver_postgresql"}
)
_SERVER = re.compile(r"\b(s3a?|gc?s|az|abfss?|hdfs|hf|(postgres(ql)?|mysql|mssql|oracle)(\+\w+)?)://")
_READER = re.compile(r"(read|scan)_\w+|dataset|sql|execute|connect|create_engine")
_CALENDAR = frozenset({"today", "now", "utcnow"})
_PLACES = ("_DIR", "_HOME", "_PATH", "_ROOT")


def unseen_reading(contents: Contents) -> str | None:
    """Why the recorder would miss some of what the study reads, if it would."""
    libraries = contents.libraries | contents.lazy_libraries
    for library, pools in _PROCESS_POOLS.items():
        if library in libraries and pools & contents.names:
            return f"the study runs code in other processes ({library}), where its reading is unseen"
    if clients := libraries & _NATIVE_CLIENTS:
        return f"the study can read from a server ({min(clients)}); load the data before the study is made"
    servers = [found[0] for text in contents.strings if (found := _SERVER.search(text))]
    if servers and any(map(_READER.fullmatch, contents.names)):
        return f"the study can read from a server at {min(servers)}; load the data before the study is made"
    if contents.holds_a_scan:
        return "the study holds a lazy frame that scans files; collect it, or scan them inside the study"
    return None


def day_of(contents: Contents) -> date | None:
    """For a study that asks for the date."""
    return date.today() if _CALENDAR & (contents.names | contents.strings) else None


def library_settings(libraries: Collection[str]) -> list[tuple[str, object]]:
    """Those that change numbers and are not at their default, so that it does not matter what is loaded.

    The variables named after a library count too, since it may read them as it is imported or natively.
    """
    changed: list[tuple[str, object]] = [
        (f"{library} {name}", repr(value))
        for library, read in _SETTINGS.items()
        if (module := sys.modules.get(library))
        for name, (value, default) in read(module).items()
        if value != default
    ]
    prefixes = tuple(f"{library.upper()}_" for library in set(libraries) - sys.stdlib_module_names)
    for name, value in sorted(os.environ.items()):
        if name == "TZ" or (
            name.startswith(prefixes) and not (is_incidental(name) or name.endswith(_PLACES))
        ):
            changed.append((name, value))
    return changed


_Settings = Mapping[str, tuple[object, object]]  # each with its value and its default


def _among(values: Mapping[str, object], **defaults: object) -> _Settings:
    return {name: (values.get(name, default), default) for name, default in defaults.items()}


def _of_decimal(decimal: Any) -> _Settings:
    now, default = decimal.getcontext(), decimal.DefaultContext
    return {"prec": (now.prec, default.prec), "rounding": (now.rounding, default.rounding)}


def _of_sklearn(sklearn: Any) -> _Settings:
    switches = dict.fromkeys(("assume_finite", "enable_metadata_routing", "array_api_dispatch"), False)
    return _among(sklearn.get_config(), transform_output="default", **switches)


def _of_pandas(pandas: Any) -> _Settings:
    is_old = int(pandas.__version__.partition(".")[0]) < 3
    defaults = {
        "future.infer_string": not is_old,
        "compute.use_numexpr": True,
        "compute.use_bottleneck": True,
    }
    if is_old:
        defaults |= dict.fromkeys(
            ("mode.copy_on_write", "mode.use_inf_as_na", "future.no_silent_downcasting"), False
        )
    known = [name for name in defaults if _is_option_of(pandas, *name.split("."))]
    with warnings.catch_warnings(action="ignore"):  # some are deprecated
        return {name: (pandas.get_option(name), defaults[name]) for name in known}


def _is_option_of(pandas: Any, group: str, name: str) -> bool:
    return name in dir(getattr(pandas.options, group, None))


def _of_torch(torch: Any) -> _Settings:
    return {
        "dtype": (torch.get_default_dtype(), torch.float32),
        "matmul": (torch.get_float32_matmul_precision(), "highest"),
        "deterministic": (torch.are_deterministic_algorithms_enabled(), False),
        "anomaly": (torch.is_anomaly_enabled(), False),
    }


def _of_jax(jax: Any) -> _Settings:
    return _among(
        jax.config.values,
        jax_enable_x64=False,
        jax_debug_nans=False,
        jax_debug_infs=False,
        jax_default_matmul_precision=None,
        jax_default_prng_impl="threefry2x32",
    )


_SETTINGS: Mapping[str, Callable[[Any], _Settings]] = {
    "decimal": _of_decimal,
    "jax": _of_jax,
    "mpmath": lambda mpmath: {"prec": (mpmath.mp.prec, 53)},
    "pandas": _of_pandas,
    "pytensor": lambda pytensor: {"floatX": (pytensor.config.floatX, "float64")},
    "sklearn": _of_sklearn,
    "torch": _of_torch,
}
