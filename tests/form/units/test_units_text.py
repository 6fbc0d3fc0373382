"""What unit text means, and what is refused."""

import random

import pytest

import pytest_modelcheck as mc


def converts(source, target, factor=1.0):
    model = mc.Model(lambda x, e: factor * x, x=(1, 2), e=(1, 2))
    return bool(mc.run(model, mc.units(target, x=source, e="")))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("$", "USD"), ("£", "GBP"), ("€", "euros"), ("m²", "m**2"), ("m^2", "square metres"), ("m2", "m m"),
        ("USD per click", "$/Clicks"), ("kg m-3", "kg/m³"), ("J/kg K", "J/(kg·K)"),
        ("pct", "%"), ("per cent", "percent"), ("basis points", "bp"), ("units", "unit"),
        ("boxes", "box"), ("deliveries", "delivery"), ("person-days", "person*day"), ("mcg", "μg"),
        ("mg/kg/day", "mg/(kg*d)"), ("people", "person"),
        ("$M", "million USD"), ("M USD", "MUSD"), ("per year", "yr⁻¹"), ("°C", "degrees Celsius"),
        ("sqrt(year)", "year**(1/2)"), ("USD**(1-e)", "USD/USD**e"), ("ratio", ""), ("mins", "minute"),
        ("USD/ton*tons", "USD"), ("Cal", "kcal"), ("kNm", "kN*m"), ("W/mK", "W/m/K"), ("W/m2K", "W/m^2/K"),
        ("mm Hg", "mmHg"), ("cP", "mPa s"), ("% p.a.", "%/year"), ("USD m", "$MM"), ("$'000", "K USD"),
        ("ºC", "degc"), ("[m s^{-1}]", "m_per_s"), ("tCO2e", "tonne CO2e"), ("per capita", "1/people"),
        ("x10^9/L", "billion/litre"), ("ct/kWh", "¢/kwh"), ("mpg", "miles per gallon"), ("Gb", "gigabit"),
        ("C/s", "A"), ("dBm", "dB(mW)"), ("% w/w", "wt%"),
    ],
)  # fmt: skip
def test_two_spellings_of_one_unit(source, target):
    assert converts(source, target)


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("basis_point", "", 1e-4), ("cents", "USD", 0.01), ("cents/EUR", "", 0.01), ("pence", "£", 0.01),
        ("k€", "EUR", 1000), ("USD per 1,000 views", "USD/view", 0.001), ("quarter", "month", 3),
        ("year", "day", 360), ("year", "trading_day", 252), ("bbl", "gal", 42), ("IU", "mIU", 1000),
        ("byte", "bit", 8), ("mL/min/1.73m^2", "mL/min/m^2", 1 / 1.73),
    ],
)  # fmt: skip
def test_units_that_differ_by_a_factor(source, target, factor):
    assert converts(source, target, factor)
    assert not converts(source, target)
    assert not converts(source, target, factor * 1.05)


@pytest.mark.parametrize(
    ("word", "odd_reading"),
    [
        ("units", "micronit"), ("pct", "picocarat"), ("count", ""), ("MAU", "1e6 au"), ("TV", "teravolt"),
        ("points", "inch/72"), ("sites", "sit"), ("CAD", "USD"), ("mN", "million"), ("Mg", "mg"),
        ("mWh", "MWh"), ("mPa", "MPa"), ("Mb", "MB"), ("Gb", "gilbert"),
    ],
)  # fmt: skip
def test_a_word_is_not_taken_for_its_look_alike(word, odd_reading):
    assert not converts(word, odd_reading)


@pytest.mark.parametrize(
    "text", ["pound", "pounds/week", "bps", "ton/kg", "C", "W/F", "ppt", "MT", "mw", "n/a"]
)
def test_an_ambiguous_name_asks(text):
    with pytest.raises(mc.DeclarationError, match=r"is ambiguous\. Write"):
        converts(text, "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("m*" * 5000 + "m", "over the limit of 200"),
        ("m**1000", "from -100 to 100"),
        ("((m**50)**50)**50", "from -100 to 100"),
        ("m**(1/0)", "from -100 to 100"),
        ("m**9**9**9", "out of place"),
        ("(" * 50 + "m" + ")" * 50, "nested over 10 deep"),
        ("m**1/2", "needs brackets"),
        ("0 m", "a factor has to be"),
        ("m/", "stops short"),
        ("m + s", "out of place"),
        ("print('m')", "has no meaning"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_its_reason(text, reason):
    with pytest.raises(mc.DeclarationError, match=reason):
        converts(text, "")


WORDS = "m kg USD $ % ‰ degC ° °F C e x per log sqrt square squared clicks cent ton k M dB dBm nan pi _ Ω µ"
SIGNS = "0 1 2 0.5 1e99 1e999 1,000 ² ⁻ ½ ٣ ** ^ * / ( ) { } [ ] - + . ? [0] , ' # \\ \x00 é 円 p.a. Hz rpm"
PIECES = [*WORDS.split(), *SIGNS.split(), "\n", *[" "] * 8]


def test_any_text_is_a_unit_or_a_declaration_error():
    rng, accepted = random.Random(0), 0
    for _ in range(2000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 7)))
        try:
            is_itself = converts(text, text)
        except mc.DeclarationError:
            continue
        assert is_itself, repr(text)
        accepted += 1
    assert accepted > 150
