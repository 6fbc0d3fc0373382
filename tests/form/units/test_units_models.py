"""Models as people write them, each beside a version with one mistake in its units."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import pytest_modelcheck as mc

SOME = (0.5, 3)
MINUTES_PER_HOUR = 60
RHO, G = 1025.0, 9.81
PAIRS = {}


def pair(output, /, constants=None, domains=None, **units):
    """Register a maker of models: `make(True)` is sound and `make(False)` is not."""

    def register(make):
        PAIRS[make.__name__] = make, output, constants, dict.fromkeys(units, SOME) | (domains or {}), units

    return register


@pair("mg/L", dose="mg/kg", weight="kg", volume="L", clearance="mL/min", t="h")
def bolus(sound):
    def concentration(dose, weight, volume, clearance, t):
        k = clearance * MINUTES_PER_HOUR / (1000 if sound else 1) / volume
        return dose * weight / volume * np.exp(-k * t)

    return concentration


@pair("ng/mL", dose="mg", f="", ka="1/h", ke="1/h", volume="L", t="hours")
def oral_dose(sound):
    def concentration(dose, f, ka, ke, volume, t):
        if abs(ka - ke) < 1e-9:
            return 1000 * f * dose / volume * ka * (t if sound else 1) * math.exp(-ka * t)
        return 1000 * f * dose * ka / (volume * (ka - ke)) * (math.exp(-ke * t) - math.exp(-ka * t))

    return concentration


@pair("mL/h", dose="mcg/kg/min", weight="kg", strength="mg/mL")
def infusion_pump(sound):
    return lambda dose, weight, strength: dose * weight * (0.06 if sound else 60) / strength


@pair("L/h", constants={70: "kg"}, typical="L/h", weight="kg", power="")
def allometry(sound):
    if sound:
        return lambda typical, weight, power: typical * (weight / 70) ** power
    return lambda typical, weight, power: typical * weight**power / 70


@pair("USD per click", cpm="USD per 1000 impressions", ctr="clicks/impression")
def cost_per_click(sound):
    return lambda cpm, ctr: cpm / (1000 if sound else 100) / ctr


@pair("$/conversion", spend="k$", conversions="conversions")
def cost_per_conversion(sound):
    def cost(spend, conversions):
        safe = np.where(conversions == 0, 1, conversions)
        return (spend * 1e3 if sound else spend) / safe

    return cost


@pair(
    "units", domains={"spend": mc.array(8, (0, 9))}, spend="EUR", decay="", half="EUR", slope="", top="units"
)
def adstock(sound):
    def response(spend, decay, half, slope, top):
        stock = np.zeros(len(spend))
        for week, amount in enumerate(spend):
            stock[week] = amount + decay * (stock[week - 1] if week else 0)
        return np.sum(top * stock**slope / (stock**slope + (half**slope if sound else half)))

    return response


@pair("USD", notional="million USD", rate="%/year", spread="basis points per year", days="days")
def accrued_interest(sound):
    def interest(notional, rate, spread, days):
        return notional * 1e6 * (rate / 100 + spread / (10_000 if sound else 100)) * days / 360

    return interest


@pair("GBP/month", principal="£", rate="%/year", term="years")
def mortgage(sound):
    def payment(principal, rate, term):
        monthly = rate / 1200 if sound else rate / 100
        return principal * monthly / (1 - np.exp(-monthly * term * 12))

    return payment


@pair(
    "USD", value="USD", vol="1/sqrt(year)", horizon="trading days", level="", domains={"level": (0.9, 0.99)}
)
def value_at_risk(sound):
    def risk(value, vol, horizon, level):
        return (
            value
            * stats.norm.ppf(level)
            * vol
            * (np.sqrt(horizon) / np.sqrt(252) if sound else horizon / 252)
        )

    return risk


@pair(
    "USD",
    domains={"flows": mc.array(5, (1, 9)), "times": [1, 2, 3, 4, 5]},
    flows="USD",
    times="month",
    r="1/year",
)
def present_value(sound):
    per_year = 12 if sound else 1
    return lambda flows, times, r: sum(
        c * math.exp(-r * t / per_year) for c, t in zip(flows, times, strict=True)
    )


@pair(
    ("hares/year", "lynx/year"),
    hares="hares",
    lynx="lynx",
    birth="1/year",
    attack="1/(lynx*year)",
    gain="lynx/hare",
    death="1/year",
)
def predation(sound):
    def rates(hares, lynx, birth, attack, gain, death):
        eaten = attack * hares * lynx
        return birth * hares - eaten, (gain * eaten if sound else eaten) - death * lynx

    return rates


@pair("individuals", density="individuals/ha", area="km²", r="1/year", t="year", capacity="individuals")
def logistic_growth(sound):
    def population(density, area, r, t, capacity):
        start = density * area * (100 if sound else 1000)
        return capacity / (1 + (capacity - start) / start * np.exp(-r * t))

    return population


@pair("kW", constants={1025: "kg/m³", 9.81: "m/s²"}, flow="m3/h", head="m", efficiency="%")
def pump_power(sound):
    return lambda flow, head, efficiency: (
        RHO * G * flow / (3600 if sound else 60) * head / (efficiency / 100) / 1000
    )


@pair("m", constants={9.81: "m/s^2"}, speed="km/h", t="s")
def free_fall(sound):
    return lambda speed, t: speed / 3.6 * t - 0.5 * 9.81 * t ** (2 if sound else 1)


@pair("mm", load="kN", span="m", modulus="GPa", inertia="cm^4")
def beam_deflection(sound):
    def deflection(load, span, modulus, inertia):
        return 1000 * (load * 1e3) * span**3 / (48 * modulus * 1e9 * inertia * (1e-8 if sound else 1e-6))

    return deflection


@pair("kW", torque="N m", speed="rpm")
def shaft_power(sound):
    if sound:
        return lambda torque, speed: 2 * np.pi / 60 * speed * torque / 1000
    return lambda torque, speed: 2 * np.pi * speed * torque / 1000


@pair("J", mass="tonne", speed="m/s")
def folded_conversion(sound):
    if sound:
        return lambda mass, speed: 0.5 * 1000 * mass * speed**2
    return lambda mass, speed: 0.5 * 100 * mass * speed**2


@pair("1/s", constants={8.314: "J/(mol K)"}, a="1/s", energy="kJ/mol", temperature="°C")
def arrhenius(sound):
    def rate(a, energy, temperature):
        return a * np.exp(-energy * 1000 / (8.314 * (temperature + 273.15 if sound else temperature)))

    return rate


@pair("degF", start="degC", room="degC", k="1/min", t="s")
def cooling(sound):
    def temperature(start, room, k, t):
        celsius = room + (start - room) * np.exp(-k * t / 60)
        return celsius * 9 / 5 + 32 if sound else (celsius + 32) * 9 / 5

    return temperature


@pair(
    "degC*day",
    domains={"highs": mc.array(4, (10, 30)), "lows": mc.array(4, (0, 10))},
    highs="degC",
    lows="degC",
    base="degC",
    step="day",
)
def degree_days(sound):
    def total(highs, lows, base, step):
        mean = (highs + lows) / 2 if sound else highs + lows
        return np.maximum(mean - base, 0).sum() * step

    return total


@pair("W/m²", constants={5.67e-8: "W m-2 K-4"}, surface="degC", sky="K", emissivity="")
def radiation(sound):
    return lambda surface, sky, emissivity: (
        emissivity * 5.67e-8 * ((surface + (273 if sound else 0)) ** 4 - sky**4)
    )


@pair("mV", constants={8.314: "J/mol/K", 96485: "C/mol"}, t="K", inside="mM", outside="mol/L")
def nernst(sound):
    def potential(t, inside, outside):
        thermal = 1000 * 8.314 * t / 96485
        return thermal * np.log(outside * (1000 if sound else 1)) - thermal * np.log(inside)

    return potential


@pair(
    "USD",
    constants={500: "kWh", 0.12: "USD/kWh", 0.18: "USD/kWh"},
    domains={"power": (0, 900)},
    power="kW",
    hours="h",
)
def tariff(sound):
    def bill(power, hours):
        energy = power * hours
        if energy <= 500:
            return 0.12 * energy
        return 0.12 * 500 + 0.18 * ((energy if sound else power) - 500)

    return bill


@pair("W/m^2", dni="W/m^2", elevation="degrees")
def beam_irradiance(sound):
    return lambda dni, elevation: dni * np.cos(np.radians(90 - elevation) if sound else 90 - elevation)


@pair("orders", price="USD", rival="USD", a="?", own="", cross="")
def log_log_demand(sound):
    def demand(price, rival, a, own, cross):
        return 10 ** (a - own * np.log10(price) + cross * (np.log10(rival) if sound else rival))

    return demand


@pair("USD", capital="USD", labour="USD", rho="", share="", domains={"rho": (-1, 1), "share": (0.1, 0.9)})
def constant_elasticity_of_substitution(sound):
    def output(capital, labour, rho, share):
        if rho == 0:
            return capital**share * labour ** (1 - share if sound else share)
        return (share * capital**rho + (1 - share) * labour**rho) ** (1 / rho)

    return output


@dataclass
class Stock:
    demand: float
    order_cost: float
    holding: float


@pair(
    "units",
    domains={"stock": mc.fields(Stock, demand=SOME, order_cost=SOME, holding=SOME)},
    stock={"demand": "units/week", "order_cost": "USD", "holding": "USD/unit/year"},
)
def order_quantity(sound):
    return lambda stock: math.sqrt(
        2 * stock.demand * (52 if sound else 12) * stock.order_cost / stock.holding
    )


@pair(
    "USD",
    domains={"rows": mc.table(price=SOME, sold=SOME, discount=(0, 1))},
    rows={"price": "USD/item", "sold": "items", "discount": ""},
)
def revenue_of_a_table(sound):
    def revenue(rows):
        gross = rows["price"] * rows["sold"]
        return gross * (1 - rows["discount"]) if sound else gross - rows["discount"]

    return revenue


@pair("mg/L", start="mg/L", vmax="mg/L/h", km="mg/L", t="h")
def saturable_elimination(sound):
    def concentration(start, vmax, km, t):
        def slope(_, c):
            return -vmax * c / ((km if sound else 1) + c)

        return integrate.solve_ivp(slope, (0, t), [start]).y[0, -1]

    return concentration


@pair("1/year", price="USD", face="USD", t="year")
def yield_by_root_finding(sound):
    def rate(price, face, t):
        return optimize.brentq(lambda y: face * math.exp(-y * (t if sound else 1)) - price, -50, 50)

    return rate


@pair("mg", dose="mg/kg", weight="kg", k="1/h", t="h")
def amount_by_quadrature(sound):
    def eliminated(dose, weight, k, t):
        return integrate.quad(lambda s: k * dose * (weight if sound else 1) * np.exp(-k * s), 0, t)[0]

    return eliminated


@pair("bar", domains={"v": (0.01, 5), "rho": (800, 1000)}, rho="kg/m3", v="m/s", d="mm", span="m", mu="cP")
def pipe_friction(sound):
    def drop(rho, v, d, span, mu):
        d = d / 1000
        reynolds = rho * v * d / (mu * 1e-3 if sound else mu)
        friction = 64 / reynolds if reynolds < 2300 else 0.316 * reynolds**-0.25
        return friction * span / d * rho * v**2 / 2 / 1e5

    return drop


@pair(
    "USD",
    domains={"spend": mc.array(52, (0, 9)), "margin": mc.array(52, (0, 90))},
    spend="k$",
    margin="%",
    half="USD",
    top="USD",
)
def weekly_profit(sound):
    def profit(spend, margin, half, top):
        stock = total = 0
        for dollars, share in zip(spend * 1000, margin / 100, strict=True):
            stock = dollars + 0.3 * stock
            total += top * stock / (stock + half) * share - 0.05 * dollars * (1 - share)
        return total if sound else total + spend[-1]

    return profit


@pytest.mark.parametrize("sound", [True, False], ids=["sound", "faulty"])
@pytest.mark.parametrize("name", PAIRS)
def test_only_the_sound_model_passes(name, sound):
    make, output, constants, domains, units = PAIRS[name]
    check = mc.units(output, **units)
    (result,) = mc.run(mc.Model(make(sound), **domains), check.constants(constants) if constants else check)
    assert result.status == ("passed" if sound else "failed"), result.message
