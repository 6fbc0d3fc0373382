"""How people write units, where pint does not know the spelling or takes it for something else."""

import math
import re


def _table(**spellings: str) -> dict[str, str]:
    return {spelling: name for name, listed in spellings.items() for spelling in listed.split()}


_CODES = "BRL CHF CZK DKK HKD HUF IDR ILS KRW MXN MYR NOK NZD PLN SEK SGD THB TWD ZAR"
CURRENCIES = _table(
    USD="usd $ us$ dollar",
    EUR="eur € euro",
    GBP="gbp £ sterling pound_sterling",
    JPY="jpy ¥ yen",
    INR="inr ₹ rupee",
    CNY="cny rmb yuan",
    AUD="aud a$ au$",
    CAD="cad c$ ca$",
) | {code.lower(): code for code in _CODES.split()}
MONEY_SIZES = {"k": 1e3, "K": 1e3, "000": 1e3, "bn": 1e9, "B": 1e9} | dict.fromkeys(
    ["M", "m", "MM", "mm", "mn"], 1e6
)

# Spellings in lower case match in any case.
SYNONYMS = _table(
    percent="% pct pp percentage percentage_point",
    permille="‰",
    ppm="ppmv ppmw",
    hour="hr",
    week="wk",
    month="mo mth",
    year="y Y annum",
    degC="℃ degc deg_c degree_c degrees_c degree_celsius degrees_celsius centigrade oC",
    degF="℉ degf deg_f degree_f degrees_f degree_fahrenheit degrees_fahrenheit oF",
    kelvin="degk deg_k degree_k degrees_k degree_kelvin degrees_kelvin",
    degree="°",
    gram="gm",
    lb="lb",
    kg="kg",
    km="km",
    kph="kph kmh kmph",
    kW="kw kwp kwe kvar",
    MW="Mw MWp MWe",
    W="Wp",
    kWh="kwh",
    MWh="mwh Mwh",
    Hz="hz",
    kHz="khz",
    hp="hp",
    rpm="rpm",
    mmHg="mmhg",
    kPa="kpa",
    MPa="Mpa",
    psi="psi psia",
    kcal="Cal kcal",
    acre="ac",
    oil_barrel="bbl barrel",
    square_foot="sqft",
    tonne="metric_ton",
    revolution="rev",
    kilobyte="KB",
    megabit="Mb",
    gigabit="Gb",
)
# Each is a multiple of a unit of pint's, or of 1.
MULTIPLES = {
    **dict.fromkeys(["bp", "bip", "basis_point"], (1e-4, "")),
    **dict.fromkeys(["thousand", "mille", "k"], (1e3, "")),
    **dict.fromkeys(["million", "mn"], (1e6, "")),
    **dict.fromkeys(["billion", "bn"], (1e9, "")),
    **dict.fromkeys(["quarter", "qtr"], (0.25, "year")),
    **dict.fromkeys(["trading_day", "business_day"], (1 / 252, "year")),
    "hundred": (100.0, ""),
    "lakh": (1e5, ""),
    "crore": (1e7, ""),
    "trillion": (1e12, ""),
    "dozen": (12.0, ""),
    "ppb": (1e-9, ""),
    "decade": (10.0, "year"),
    "sqm": (1e-4, "hectare"),
    "mmbtu": (1e6, "Btu"),
    "Mbps": (1e6, "baud"),
    "Gbps": (1e9, "baud"),
    "kbps": (1e3, "baud"),
}
PURE = re.compile(
    r"dimensionless|unitless|none|ratio|fraction|proportion|prob|probability|odds|logit|bool|boolean|"
    r"strain|ph|db[ai]?|decibel|neper"
)
# pint has these as typesetters' points, constants of nature and the like.
EVERYDAY = re.compile(
    r"count|point|pt|bag|dot|shot|link|section|hand|chain|rod|pole|grade|grad|blob|jig|pond|perch|barn|den|"
    r"league|circle|quad|shake|fifth|ct|pc|pk|cp|cps|fps|rps|pel|px|nit|fur|mil|th|at|are|alpha|gamma|"
    r"lambda|sigma|zeta|[aceuDGR]|AU|aus"
)
TONS = '"tonne", "short_ton" or "long_ton"'
AMBIGUOUS = {
    "pound": '"GBP" for money or "lb" for weight',
    "bps": '"basis_point" or "bit/s"',
    "kt": '"knot" or "kilotonne"',
    "ppt": '"percentage_point", "permille" or "1e-12"',
    "pa": '"Pa" for pressure, or "per year"',
    "mpa": '"MPa" or "mPa"',
    "mw": '"MW" or "mW"',
    "mt": '"tonne" or "Mt"',
    "mb": '"MB", "Mbit" or "mbar"',
    "gb": '"GB" or "Gbit"',
    "w": '"W" or "week"',
    "NM": '"N m" or "nmi"',
}
# These ask unless another unit is electrical.
ELECTRICAL = {"C": '"degC", "coulomb" or "carbon"', "F": '"degF" or "farad"'}
# Each as a multiple of its SI counterpart.
GAUSSIAN = {
    "gauss": (1e-4, "tesla"),
    "maxwell": (1e-8, "weber"),
    "oersted": (1000 / (4 * math.pi), "ampere/meter"),
    "franklin": (0.1 / 299_792_458, "coulomb"),
}
# Only these symbols take a prefix, or `units` would be micronits and `MAU` a distance.
PREFIXED = re.compile(
    r"(?:[fpnuµmcdhkMG]|mc|[KMGT]i)(?:m|g|s|sec|[lL]|mol|M|Wh?|J|N|Pa|VA?|Ah?|Hz|Ω|ohm|[FHCKST]|eV|cal|bar|B|"
    r"bit|Bq|Ci|Gy|Sv|Da|rad|lx|mHg|mH2O|Btu|BTU)|[TPE](?:Wh?|J|B|Hz|g)|[MG](?:t|yr)|kyr|c(?:P|St)|[µumk]G|[mk]Oe"
)
IRREGULAR = _table(person="people capita", child="children", mouse="mice", man="men", woman="women")
# What has to be added to a reading to measure it from absolute zero.
ORIGINS = {"degree_Celsius": 273.15, "degree_Fahrenheit": 459.67, "degree_Reaumur": 218.52}
# Each as a multiple of the natural logarithm.
LOGARITHMS = {
    "log": 1.0,
    "ln": 1.0,
    "log10": 1 / math.log(10),
    "log2": 1 / math.log(2),
    "dB": 10 / math.log(10),
}

_MONEY = "|".join(re.escape(spelling.upper()) for spelling in CURRENCIES if len(spelling) <= 3)
_SIZE = "|".join(MONEY_SIZES)
_SHORTHANDS = {
    "mpg": "mile/gallon",
    "cfm": "ft^3/min",
    "cfs": "ft^3/s",
    "gpm": "gallon/min",
    "lpm": "L/min",
    "bpm": "beat/min",
    "ft-lb": "ft lbf",
    "lb-ft": "ft lbf",
}
# Applied in order, before the text is parsed.
REWRITES = [
    (r"^\[(.*)\]$", r"\1"),
    (r"^dB(?:(m)W?|W)\b(.*)", r"dB(\1W\2)"),
    (r"^dB\(A\)$", "dB"),
    (r"\{([^{}]*)\}", r"(\1)"),
    (r"_per_|\bper_", " per "),
    (r"\bper cent\b", "percent"),
    (r"\bp\.a\.?(?!\w)", " per year"),
    (r"\bsq\. ?(\w+)\.?", r"sq \1"),
    (r"^[x×] ?(?=10\W)", ""),
    (r"[°º] ?(?=[CFK]\b)", "°"),
    (r"\b(?:wt|vol) ?%|% ?\(?(?:w/w|v/v)\)?", "%"),
    (r"^log[ -]odds$", ""),
    (r"(?<!\w)#", "count "),
    (r"¢|\bct?(?=/[kM]Wh)", "cent"),
    (r"\bp(?=/[kM]Wh)", "pence"),
    (rf"(?<!\w)({_MONEY}) ?'?({_SIZE})(?=$|/| per )", r"\1\2"),
    (rf"^([KMm]|MM) ({_MONEY})(?!\w)", r"\1\2"),
    (r"\bmm Hg\b", "mmHg"),
    (r"\b([kM]?N)m\b", r"(\1 m)"),
    (r"/(m|m2|kg|mol)K\b", r"/(\1 K)"),
    (r"\b([km]?g|[kMG]?t)(CO2e?)\b", r"\1 \2"),
    (r"\b(k?g|t)C\b", r"\1 carbon"),
    *((rf"(?i)\b{short}\b", f"({long})") for short, long in _SHORTHANDS.items()),
    (
        r"(?i)\b(basis|percentage|trading|business|metric|short|long|nautical|fluid|deg(?:rees?)?(?= [CFK]))"
        r"[ -](points?|days?|tons?|miles?|ounces?|Celsius|Fahrenheit|Kelvin|C|F|K)\b",
        r"\1_\2",
    ),
]
