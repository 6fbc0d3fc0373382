"""Every replicate of a study or a sweep, and the tables and plots made from them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError, require_count, suggest
from ...result import Picture, Series
from ..engine.replay import data_of, replay_of
from .frame import Frame, Row, label_of
from .measures import NORMAL_95, PROPORTIONS, mean_of, replicates_needed, root_of
from .prediction import REGIONS
from .scenario import PARTS, PREDICTION_PARTS, Scenario, key_of

REPLICATE_COLUMNS = ("replicate", "parameter", *PARTS, *PREDICTION_PARTS, "failure", "warnings")
SUMMARY_COLUMNS = ("measure", "value", "mcse", "replicates", "region", "response", "seconds")
_TEXT_COLUMNS = ("parameter", "failure", "warnings")


class Experiment(Frame):
    """The table that `sweep` and `Study.run` return, with a row for each scenario, replicate and parameter.

    Its columns are the scenario's values, `n`, `replicate`, `parameter`, whichever of `estimate`, `truth`,
    `se`, `low`, `high` and `pvalue` the fit gives, `failure` and `warnings`. `table["estimate"]` is a column
    as an array, and `table[0]` a row as a dict.

    Parameters
    ----------
    scenarios : sequence
        The cells of the grid with their replicates. `sweep` and `Study.run` supply them.
    seed : int
        The seed of the run.
    complete : bool
        False if the run was cut short.

    Examples
    --------
    >>> runs = mc.Study(lambda rng, n: rng.normal(size=n), np.mean, truth=0).run(replicates=400)
    >>> runs.columns
    ['n', 'replicate', 'parameter', 'estimate', 'truth', 'failure', 'warnings']
    >>> round(runs.summary().where(measure="rmse")[0]["value"], 1)
    0.1
    """

    def __init__(self, scenarios: Sequence[Scenario], seed: int, *, complete: bool) -> None:
        self._scenarios = [scenario for scenario in scenarios if scenario.records]
        self._by_labels = {key_of(scenario.labels): scenario for scenario in self._scenarios}
        self._axes = list(scenarios[0].labels)
        self.seed, self.complete = seed, complete
        super().__init__(_stacked([scenario.columns() for scenario in self._scenarios], self._axes))

    def __repr__(self) -> str:
        return super().__repr__() + ("" if self.complete else "\nunfinished: the run was cut short")

    def summary(self, *, against: Mapping[str, object] | None = None) -> Frame:
        """A row for each scenario, parameter and measure, with its Monte Carlo standard error.

        Parameters
        ----------
        against : dict, optional
            A rival to compare each scenario with on the same data, as in `{"fit": "mean"}`.
        """
        rivals = self._rivals(against)
        return Frame.of(
            scenario.labels
            | {"parameter": parameter, "measure": name}
            | {"value": float(measure.value), "mcse": float(measure.mcse), "replicates": count}
            for scenario in self._scenarios
            for parameter, name, measure, count in scenario.measures(rivals.get(scenario))
        )

    def by_region(self) -> Frame:
        """A predictor's bias and RMSE in each fifth of the test rows, ordered by the response."""
        rows = []
        for scenario in self._scenarios:
            parts = [scenario.predicted(f"region_{part}") for part in ("response", "bias", "mse")]
            if parts[0] is None:
                continue
            response, bias, mse = (mean_of(part[np.isfinite(part).all(axis=1)]) for part in np.array(parts))
            for name, (values, mcses) in {"bias": bias, "rmse": root_of(mse)}.items():
                cells = zip(REGIONS, response.value.tolist(), values.tolist(), mcses.tolist(), strict=True)
                rows += [
                    scenario.labels
                    | {"region": region, "response": at, "measure": name, "value": v, "mcse": s}
                    for region, at, v, s in cells
                ]
        if not rows:
            raise DeclarationError("by_region needs (X, y) data and a fit that predicts. Use summary().")
        return Frame.of(rows)

    def worst(self, count: int = 1) -> Frame:
        """Each scenario's failed fits first, then those with the largest error or test RMSE.

        Parameters
        ----------
        count : int, default 1
            How many for each scenario and parameter.
        """
        return self._extremes(count, -1)

    def best(self, count: int = 1) -> Frame:
        """Each scenario's replicates with the smallest error or test RMSE.

        Parameters
        ----------
        count : int, default 1
            How many for each scenario and parameter.
        """
        return self._extremes(count, 1)

    def replay(self, row: Row) -> Any:
        """Fit the replicate of this row again, and return what the fit returns or raise what it raises.

        Parameters
        ----------
        row : dict
            One row of this experiment, such as `worst()[0]`.
        """
        at = self._scenario(row)
        return replay_of(at.study, at.n, row["replicate"], self.seed, at.contamination)

    def data(self, row: Row) -> Any:
        """The data set of this row's replicate.

        Parameters
        ----------
        row : dict
            One row of this experiment, such as `worst()[0]`.
        """
        at = self._scenario(row)
        return data_of(at.study, at.n, row["replicate"], self.seed, at.contamination)

    def plan(self, *, se: float, measure: str = "bias") -> Frame:
        """With this as the pilot: the replicates and seconds that bring a measure's MCSE down to `se`.

        Parameters
        ----------
        se : float
            The Monte Carlo standard error wanted.
        measure : str, default "bias"
            A measure of `summary`.
        """
        rows = []
        for row in self.summary().where(measure=measure):
            count, scenario = row["replicates"], self._scenario(row)
            # A short pilot may see no miss at all, which does not mean that one replicate would do.
            share = (row["value"] * count + 2) / (count + 4)
            sd = math.sqrt(share * (1 - share)) if measure in PROPORTIONS else row["mcse"] * math.sqrt(count)
            needed = replicates_needed(sd=sd, se=se)
            cost = {"replicates": needed, "seconds": needed * scenario.seconds_each}
            rows.append(scenario.labels | {"parameter": row["parameter"], "measure": measure} | cost)
        return Frame.of(rows)

    def plot(self, measure: str, *, x: str | None = None, axes: Any = None) -> Any:
        """Draw a measure with its 95% interval along one axis of the grid, a line for each of the rest.

        Parameters
        ----------
        measure : str
            A measure of `summary`.
        x : str, optional
            The axis of the grid to draw along. By default, the first numeric one that varies.
        axes : matplotlib Axes, optional
            Where to draw.
        """
        from ...report.plots import plot_picture

        return plot_picture(_picture(self.summary().where(measure=measure), self._axes, measure, x), axes)

    def _scenario(self, row: Mapping[str, Any]) -> Scenario:
        if not hasattr(row, "keys"):
            raise DeclarationError(f"Give one row, as in worst()[0], and not a {type(row).__name__}.")
        wanted = {name: row.get(name) for name in self._axes}
        if key_of(wanted) not in self._by_labels:
            raise DeclarationError(f"No scenario has {wanted}. Give a row of this experiment.")
        return self._by_labels[key_of(wanted)]

    def _rivals(self, against: Mapping[str, object] | None) -> dict[Scenario, Scenario | None]:
        if against is None:
            return {}
        axes = [name for name in self._axes if name != "n"]
        if not isinstance(against, Mapping) or not set(against) <= set(axes):
            raise DeclarationError(
                f'against={against!r} must name a rival on the same data, as in {{"fit": "mean"}}. '
                f"The axes are {axes}."
            )
        self.where(**against)  # refuses a value that no scenario has
        rival = {name: label_of(value) for name, value in against.items()}
        found = {each: self._by_labels.get(key_of(each.labels | rival)) for each in self._scenarios}
        return {each: other for each, other in found.items() if other is not each}

    def _extremes(self, count: int, direction: int) -> Frame:
        count, rows = require_count("count", count), []
        for scenario in self._scenarios:
            table = Frame(scenario.columns())
            losses = np.where(table["failure"] == "", np.nan_to_num(_losses(table), nan=np.inf), np.inf)
            width = max(1, len(scenario.parameters))
            for parameter in range(width):
                order = np.argsort(direction * losses[parameter::width], kind="stable")[:count]
                rows += [table[parameter + width * int(place)] for place in order]
        return Frame.of(rows)


def _losses(table: Frame) -> NDArray[Any]:
    if {"estimate", "truth"} <= set(table.columns):
        return np.asarray(np.abs(table["estimate"] - table["truth"]))
    if "test_rmse" in table.columns or (table["failure"] != "").all():
        return np.asarray(table["test_rmse"] if "test_rmse" in table.columns else np.zeros(len(table)))
    raise DeclarationError("Ranking replicates needs a truth, or a fit that predicts. Give the study truth=.")


def _stacked(blocks: Sequence[Mapping[str, NDArray[Any]]], axes: Sequence[str]) -> dict[str, NDArray[Any]]:
    def filled(block: Mapping[str, NDArray[Any]], name: str) -> NDArray[Any]:
        blank = np.array([""], dtype=object) if name in _TEXT_COLUMNS else np.array([np.nan])
        return block[name] if name in block else np.repeat(blank, len(block["replicate"]))

    names = [name for name in (*axes, *REPLICATE_COLUMNS) if any(name in block for block in blocks)]
    return {name: np.concatenate([filled(block, name) for block in blocks]) for name in names}


def _picture(rows: Frame, axes: Sequence[str], measure: str, x: str | None) -> Picture:
    varying = [name for name in (*axes, "parameter") if len(set(rows[name].tolist())) > 1]
    along = x or next(iter([name for name in varying if rows[name].dtype.kind in "if"] or varying), "n")
    if along not in (*axes, "parameter"):
        raise DeclarationError(f"x={x!r} is no axis of this experiment. {suggest(x, axes)}")
    numeric = rows[along].dtype.kind in "if"
    categories = [] if numeric else list(dict.fromkeys(rows[along].tolist()))
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for row in rows:
        label = ", ".join(f"{name}={row[name]}" for name in varying if name != along)
        place = row[along] if numeric else categories.index(row[along])
        lines.setdefault(label, []).append((place, row["value"], NORMAL_95 * row["mcse"]))
    series = []
    for label, points in lines.items():
        places, values, reach = np.array(sorted(points)).T
        series.append(Series(label, places, values, "points", values - reach, values + reach))
    wide = numeric and 0 < 10 * rows[along].min() < rows[along].max()
    names = [str(category) for category in categories]
    return Picture(along, measure, series, x_scale="log" if wide else "linear", categories=names)
