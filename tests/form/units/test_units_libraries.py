"""Units of code that a library wrote, or that hands its work to a solver."""

from importlib import import_module

import numpy as np
import pytest
from scipy import integrate, interpolate, optimize

import pytest_modelcheck as mc

PVLIB = {
    "temperature.faiman": (
        "degC",
        {
            "poa_global": "W/m²",
            "temp_air": "degC",
            "wind_speed": "m/s",
            "u0": "W/m²/degC",
            "u1": "W s/m³/degC",
        },
        {"wind_speed": "km/h"},
    ),
    "temperature.sapm_module": (
        "degC",
        {"poa_global": "W/m²", "temp_air": "degC", "wind_speed": "m/s", "a": "?", "b": "s/m"},
        {"temp_air": "K"},
    ),
    "irradiance.aoi_projection": (
        "",
        dict.fromkeys(["surface_tilt", "surface_azimuth", "solar_zenith", "solar_azimuth"], "degree"),
        {"solar_zenith": "W"},
    ),
    "irradiance.isotropic": ("W/m²", {"surface_tilt": "°", "dhi": "W/m²"}, {"dhi": "kW/m²"}),
    "iam.ashrae": ("", {"aoi": "degree", "b": ""}, {"b": "%"}),
}


@pytest.mark.parametrize("name", PVLIB)
def test_pvlib_passes_as_documented_and_fails_with_one_unit_changed(name):
    module, function = name.split(".")
    output, units, changed = PVLIB[name]
    model = mc.Model(getattr(import_module(f"pvlib.{module}"), function), **dict.fromkeys(units, (0.5, 3)))
    right, wrong = mc.run(model, mc.units(output, **units), mc.units(output, **units | changed))
    assert (right.status, wrong.status) == ("passed", "failed"), f"{right.message}\n{wrong.message}"


@pytest.mark.parametrize(("sound", "status"), [(True, "passed"), (False, "failed")])
def test_the_error_of_a_solver_is_not_blamed_on_the_units(sound, status):
    def infected(people, first, beta, gamma, t):
        def slope(_, y):
            new = beta * y[0] * y[1] / (people if sound else 5000)
            return [-new, new - gamma * y[1]]

        return integrate.solve_ivp(slope, (0, t), [people - first, first]).y[1, -1]

    model = mc.Model(
        infected, people=(1e3, 1e4), first=(1, 10), beta=(0.1, 0.5), gamma=(0.05, 0.2), t=(1, 99)
    )
    check = mc.units("people", people="people", first="people", beta="1/day", gamma="1/day", t="day")
    (result,) = mc.run(model, check)
    assert result.status == status, result.message
    assert "solve_ivp ran with finer tolerances, and with LSODA" in result.message


@pytest.mark.parametrize(("unit", "status"), [("1/USD", "passed"), ("USD", "failed")])
def test_the_optimum_of_a_search(unit, status):
    def best_price(b, cost):
        bounds = cost, cost + 10 / b
        return optimize.minimize_scalar(lambda p: (cost - p) * np.exp(-b * p), bounds=bounds).x

    (result,) = mc.run(mc.Model(best_price, b=(0.5, 3), cost=(0.5, 3)), mc.units("USD", b=unit, cost="USD"))
    assert result.status == status, result.message


def vapour_pressure(t):
    def excess(log_p):
        return log_p - 16.3872 + 3885.7 / (t - 42.98)

    return np.exp(optimize.brentq(excess, -20, 20))


TABULATED = interpolate.CubicSpline([280, 320, 360, 400], [1, 10, 62, 246])


@pytest.mark.parametrize("factor", [1, 1000])
@pytest.mark.parametrize(("library", "named"), [(vapour_pressure, "3885.7"), (TABULATED, "a CubicSpline")])
def test_code_with_units_of_its_own_is_no_evidence_against_the_declaration(library, named, factor):
    (result,) = mc.run(mc.Model(lambda t: factor * library(t), t=(300, 380)), mc.units("Pa", t="K"))
    assert result.status == "inconclusive"
    assert named in result.message.splitlines()[0]
