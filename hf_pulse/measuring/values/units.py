"""Currencies and units of measure: one name for each, however it is written."""

from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pint import UnitRegistry

# Signs that several currencies share stay as they are written.
SHARED_SIGNS = {
    "$": set("USD AUD CAD HKD NZD SGD TWD BND FJD JMD TTD XCD BBD BSD BZD NAD MXN ARS CLP COP".split()),
    "¥": {"JPY", "CNY"},
    "Rs": {"INR", "PKR", "LKR", "NPR", "MUR"},
    "kr": {"SEK", "NOK", "DKK", "ISK"},
}
# What Babel's English names and symbols lack. Each entry starts with the unit.
_CURRENCIES = """
    $ ＄ dollar dollars dólar dólares dolares bucks; € eur euro euros; £ ￡ gbp pound pounds pfund; ¥ ￥
    Rs ₨ rupee rupees; kr kronor kroner; USD us$ $us; AUD au$ $au; CAD c$ $ca; SGD s$ sg$; HKD $hk; JPY yen 円 jp¥
    CNY rmb yuan 元; MYR rm ringgit; IDR rp rupiah; CHF sfr fr franken; INR; PLN zł zloty; CZK kč; RON lei
    RUB ₽ руб rubles; TRY ₺ tl; THB ฿ baht; UAH ₴ грн; NGN ₦; KRW ￦ 원; KZT ₸; BGN лв; PEN s/; BRL reais
"""
# On a receipt these are goods or a weight more often than money.
WORD_CODES = frozenset("ALL BOB CUP GEL KGS MOP PEN SOS TOP".split())
_MEASURES = """
    % percent prozent; mm millimeter millimetre; cm centimeter centimetre; m meter metre metro; km kilometer kilometre
    in inch inches; ft foot feet; yd yard; mi mile; m² m2 sqm; cm² cm2; km² km2; ft² sqft; m³ m3; cm³ cm3; mg milligram
    g gram gramm gramo gm gr; kg kilo kilogram kilogramm; tonne; oz ounce; lb; ml milliliter millilitre; cl; dl
    l liter litre litro ltr; gal gallon; ms; s sec second sekunden; min minute minuten; h hr hour stunde stunden hora
    day tage día; week; month; year; km/h kph; mph; m/s; °C ℃; °F ℉; ° degree; W watt; kW; Wh; kWh; MWh; kcal; kJ
    V volt; mAh; Hz; kHz; MHz; GHz; kB; MB; GB; TB; psi; kPa; hPa
"""


def _by_name(table: str) -> dict[str, str]:
    entries = [entry.split() for entry in table.replace("\n", ";").split(";")]
    return {name.lower(): names[0] for names in entries for name in names}


_MEASURE_NAMES = _by_name(_MEASURES)


@cache
def _currency_names() -> dict[str, str]:
    """Codes are keys in capitals, and all other names in lower case."""
    from babel import Locale
    from babel.core import get_global
    from babel.numbers import get_currency_name

    used = get_global("territory_currencies").values()
    codes = {code for history in used for code, _, end, tender in history if tender and (not end or end[0] >= 2020)}
    symbols, names = Locale("en").currency_symbols, dict[str, str]()
    for code in codes:
        written = [symbols.get(code, code), *(get_currency_name(code, count, "en") for count in (1, 2))]
        unit = {"EUR": "€", "GBP": "£"}.get(code, code)
        names |= {code: unit} | {name.lower(): unit for name in written if name != code}
    # In lower case, three of these codes are words.
    return names | {name: unit for name, unit in _by_name(_CURRENCIES).items() if name not in ("try", "pen", "rub")}


def read_currency(name: str) -> str | None:
    names = _currency_names()
    return "HUF" if name == "Ft" else names.get(name) or names.get(name.lower())


def is_currency(unit: str) -> bool:
    return read_currency(unit) is not None


def read_measure(name: str) -> str | None:
    """The symbol of a physical unit, or %."""
    name = name.lower()
    return _MEASURE_NAMES.get(name) or (_MEASURE_NAMES.get(name.removesuffix("s")) if len(name) > 2 else None)


@cache
def decimals_of(currency: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision("JPY" if currency == "¥" else currency)


@cache
def groups_with_dots(currency: str) -> bool:
    """Whether 45.000 is forty-five thousand where this currency is at home."""
    from babel import UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    try:
        return currency in ("€", "kr") or (len(currency) == 3 and get_decimal_symbol(f"und_{currency[:2]}") == ",")
    except (UnknownLocaleError, ValueError):
        return False


@cache
def _registry() -> "UnitRegistry[Decimal]":
    import pint

    return pint.UnitRegistry(non_int_type=Decimal)


def in_measure(amount: Decimal, unit: str, target: str) -> Decimal | None:
    """None unless both are physical units of one dimension."""
    ours, theirs = read_measure(unit), read_measure(target)
    if not ours or not theirs or {ours, theirs} & {"%", "°"}:  # pint takes both for plain numbers
        return None
    quantity = _registry().Quantity(amount, ours)
    if not quantity.is_compatible_with(theirs):
        return None
    return Decimal(f"{Decimal(f'{quantity.to(theirs).magnitude:.12g}').normalize():f}")
