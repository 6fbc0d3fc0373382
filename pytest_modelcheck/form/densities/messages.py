"""What was found of a density, in words and in a picture."""

import math
from collections.abc import Sequence

import numpy as np

from ...result import Picture, Result, Series, Status
from ..calls import call_text
from ..graph.floats import Floats
from ..messages import apart, aside, breakdown, number, reproduce, setting, settings
from ..search.witness import rounded
from .cdf import Mismatch
from .cells import SUMMED
from .draws import Comparison, SamplerFails
from .integrand import Density
from .totals import Total

_FLOAT32_DIGITS = 7
_DRAWN_POINTS = 120
_DRAWN_SHARES = (0.002, 0.998)
# The reproduce line cuts the domain at these quantiles, so that a general routine finds the mass.
_CUTS = (1e-9, 1e-4, 0.02, 0.5, 0.98, 1 - 1e-4, 1 - 1e-9)


class _Code:
    """Python that is written into a call as it is."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class Messages:
    def __init__(self, density: Density) -> None:
        self._density, self._context = density, density.context
        name = density.context.model.name
        self._name = f"exp({name})" if density.is_log else name
        self._verb = "sum" if density.is_discrete else "integrate"

    def fault(self, total: Total) -> Result:
        density, integral = self._density, total.integral
        if total.kind in ("negative", "broken"):
            return self._wrong_value(total)
        if math.isfinite(total.uncertainty) and total.gap > total.uncertainty:
            amount, evidence = apart(integral.mass, 1)[0], f"that is known to within {total.uncertainty:.1g}"
        else:
            amount, evidence = f"at least {integral.least:.4g}", "it may have no finite total"
        lines = [
            f"{self._name} {self._verb}s to {amount} over {density.name}, not 1",
            evidence + self._at(total),
        ]
        if total.kind == "deficit" and total.scanned:
            lines.append(f"a scan of {total.scanned:,} points found no further peak")
        lines += self._far_breakdowns([total])
        return self._failed(total, [*lines, self._reproduce_total(total)], self._picture(total))

    def _wrong_value(self, total: Total) -> Result:
        density, context = self._density, self._context
        point = density.points(total.integral.point, np.array([total.x]))[0]
        outcome = context.subject.call(point)
        height = density.heights(outcome.values)[0]
        if total.kind == "negative":
            finding, value = f"{self._name} is negative, so it is no density", f"gives {height:.4g}"
        else:
            finding = f"{self._name} breaks down where a density needs a value"
            value = f"gives {outcome.values[0]:.4g}" if np.isfinite(outcome.values[0]) else breakdown(outcome)
        lines = [finding, f"{setting(context.space, point, density.column)} {value}{self._at(total)}"]
        if total.kind == "broken":
            lines.append(
                "if that is outside its support, narrow the domain, or give the support with .where(...)"
            )
        elif total.integral.mass <= 0:
            lines.append("if it gives the logarithm of the density, say log=True")
        message = "\n".join([*lines, reproduce(context, point)])
        return Result(Status.failed, message, context.witness(point), picture=self._picture(total))

    def unresolved(self, total: Total) -> Result:
        integral = total.integral
        if integral.mass < 1 - total.uncertainty:
            reason = (
                f"a mass of {integral.mass:.4g} was found, and the rest may be in a peak too narrow to find"
            )
        elif math.isfinite(total.uncertainty):
            reason = f"a mass of {integral.mass:.4g} was found, but only to within {total.uncertainty:.1g}"
        else:
            reason = f"a mass of {integral.mass:.4g} was found, and a tail or a singularity does not die away"
        lines = [
            f"not shown that {self._name} {self._verb}s to 1 over {self._density.name}",
            reason + self._at(total),
            "narrow the domains to where the mass is, or to where the floats can resolve it",
        ]
        return Result(Status.inconclusive, "\n".join(lines), picture=self._picture(total))

    def wrong_cdf(self, mismatch: Mismatch) -> Result:
        total, place, density = mismatch.total, mismatch.place, self._density
        point = density.points(total.integral.point, total.integral.edges[[place]])[0]
        given, expected = apart(mismatch.values[place], total.integral.cumulative[place])
        x = setting(self._context.space, point, density.column)
        lines = [
            f"cdf does not agree with {self._name}",
            f"at {x} it gives {given}, and the mass up to there is {expected}{self._at(total)}",
            self._reproduce_total(total, up_to=float(point[density.column])),
        ]
        picture = self._cdf_picture(total, "cdf", mismatch.values)
        return Result(Status.failed, "\n".join(lines), self._context.witness(point), picture=picture)

    def wrong_draws(self, comparison: Comparison) -> Result:
        total, first, last = comparison.total, comparison.first, comparison.last
        edges, name = total.integral.edges, self._density.name
        seen, expected = (
            shares[last] - (shares[first] if first >= 0 else 0)
            for shares in (comparison.shares, total.integral.cumulative)
        )
        stretch = (
            f"{name} ≤ {edges[last]:.6g}" if first < 0 else f"{edges[first]:.6g} < {name} ≤ {edges[last]:.6g}"
        )
        lines = [
            f"sampler does not draw from {self._name}",
            f"{seen * comparison.count:,.0f} of {comparison.count:,} draws have {stretch}, "
            f"where {max(expected, 0) * comparison.count:,.1f} are expected{self._at(total)}",
        ]
        return self._failed(total, lines, self._cdf_picture(total, "draws", comparison.shares))

    def failing_sampler(self, failure: SamplerFails) -> Result:
        lines = [f"sampler {failure.finding}", self._at(failure.total).strip(" ()")]
        return self._failed(failure.total, list(filter(None, lines)), self._picture(failure.total))

    def passed(
        self, totals: Sequence[Total], left_out: int, *, has_cdf: bool, drawn: Sequence[Comparison]
    ) -> Result:
        worst = max(total.uncertainty for total in totals)
        sets = f" for {len(totals)} sets of the other arguments" if self._density.others else ""
        lines = [
            f"{self._name} is nonnegative and {self._verb}s to 1 over {self._density.name}",
            f"seen{sets}, to within {worst:.1g}",
        ]
        if left_out:
            lines.append(
                f"at {left_out} more, near an open end of the domain, floats cannot resolve the total"
            )
        if has_cdf:
            lines.append(f"cdf agrees with it at {sum(len(t.integral.edges) for t in totals):,} points")
        if drawn:
            most = max(comparison.count for comparison in drawn)
            closely = max(comparison.distance for comparison in drawn if comparison.count == most)
            lines.append(
                f"sampler agrees with it in {sum(comparison.count for comparison in drawn):,} draws: "
                f"their cdfs are within {max(comparison.distance for comparison in drawn):.1g}, "
                f"and within {closely:.1g} where it was examined closely"
            )
        lines += self._far_breakdowns(totals)
        details = {"sets": len(totals), "uncertainty": worst}
        return Result(Status.passed, "\n".join(lines), picture=self._picture(totals[0]), details=details)

    def _at(self, total: Total) -> str:
        point = total.integral.point
        if self._context.subject.frontend.rounding > np.finfo(float).eps:
            point = rounded(point, _FLOAT32_DIGITS)
        return aside(settings(self._context.space, point, self._density.others))

    def _far_breakdowns(self, totals: Sequence[Total]) -> list[str]:
        for total in totals:
            x, heights = total.integral.improper.T
            if len(broken := x[~np.isfinite(heights)]) > 1:
                nearest = broken[np.abs(broken - total.integral.quantiles(0.5)).argmin()]
                place = f"{self._density.name} = {nearest:.3g}"
                return [f"values that are not finite, as at {place}, were taken as 0{self._at(total)}"]
        return []

    def _failed(self, total: Total, lines: list[str], picture: Picture | None) -> Result:
        witness = self._context.witness(total.integral.point)
        witness = {name: value for name, value in witness.items() if name != self._density.name}
        return Result(Status.failed, "\n".join(lines), witness, picture=picture)

    def _reproduce_total(self, total: Total, up_to: float = math.inf) -> str:
        """With `np`, scipy's `quad` and itertools' `pairwise`."""
        density, context, integral = self._density, self._context, total.integral
        key, values = (
            context.space.columns[density.column].leaf.key,
            context.subject.values_at(integral.point),
        )
        if len(context.space.leaves[key].columns) > 1 or context.space.leaves[key].in_table:
            return reproduce(context, density.points(integral.point, integral.quantiles(0.5))[0])
        tensor = {"torch": "torch.tensor(x)", "jax": "jnp.array(x)"}.get(
            context.subject.frontend.library, "x"
        )
        call = call_text(context.model, {**values, key: _Code(tensor)})
        call = f"np.exp({call})" if density.is_log else call
        if (choices := context.box.choices.get(density.column)) is not None:
            listed = [context.space.value(density.column, x) for x in choices[choices <= up_to].tolist()]
            return f"reproduce: sum({call} for x in {listed})"
        low, high = density.low, min(density.high, up_to)
        if context.conditions or density.is_discrete:  # only where the mass is
            is_massive = np.flatnonzero(np.diff(integral.cumulative, prepend=0) > _CUTS[0] / _DRAWN_POINTS)
            if len(is_massive) and is_massive[0]:
                low = integral.edges[is_massive[0] - 1] + density.is_discrete
            low = max(low, integral.edges[0] - SUMMED)
            high = min(high, integral.edges[is_massive[-1] if len(is_massive) else -1])
        if density.is_discrete:
            return f"reproduce: sum({call} for x in range({low:.0f}, {high + 1:.0f}))"
        cuts = [low, *(x for x in np.unique(rounded(integral.quantiles(*_CUTS), 6)) if low < x < high), high]
        ends = ", ".join(number(float(x)).replace("inf", "np.inf") for x in cuts)
        return f"reproduce: sum(quad(lambda x: {call}, *ends)[0] for ends in pairwise([{ends}]))"

    def _picture(self, total: Total) -> Picture | None:
        density, integral = self._density, total.integral
        ends = integral.quantiles(*_DRAWN_SHARES) if integral.mass > 0 else integral.edges[[0, -1]]
        x = np.linspace(np.nanmin([*ends, total.x]), np.nanmax([*ends, total.x]), _DRAWN_POINTS)
        if density.is_discrete:
            x = np.unique(self._context.box.snap(density.points(integral.point, x))[:, density.column])
        y = self._heights(total, x)
        x, y = x[np.isfinite(y)], y[np.isfinite(y)]
        if not len(x):
            return None
        label = f"mass {integral.mass:.6g}"
        series = [Series(label, x.tolist(), y.tolist(), "points" if density.is_discrete else "curve")]
        if math.isfinite(total.x):
            height = np.nan_to_num(self._heights(total, np.array([total.x])), posinf=0, neginf=0)
            series.append(Series("witness", [total.x], height.tolist(), "marked"))
        return Picture(density.name, self._name, series)

    def _heights(self, total: Total, x: Floats) -> Floats:
        owners = np.zeros(len(x), np.intp)
        return self._density.heights(self._density.outputs(total.integral.point[None], owners, x))

    def _cdf_picture(self, total: Total, label: str, shares: Floats) -> Picture:
        integral = total.integral
        low, high = _DRAWN_SHARES
        drawn = (np.fmax(shares, integral.cumulative) >= low) & (np.fmin(shares, integral.cumulative) <= high)
        drawn = np.isfinite(shares) & (drawn | (drawn.sum() < 2))
        x = integral.edges[drawn].tolist()
        series = [
            Series(label, x, shares[drawn].tolist()),
            Series(f"mass of {self._name}", x, integral.cumulative[drawn].tolist(), "reference"),
        ]
        return Picture(self._density.name, "probability of at most this value", series)
