"""How numbers and lists are written in sentences and tables."""

from collections.abc import Iterable

from analysis.table import SIGNIFICANCE, Interval

UNDEFINED = "undefined"


def number(value: float | None, digits: int = 2) -> str:
    return UNDEFINED if value is None else f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def with_interval(value: float | None, interval: Interval | None) -> str:
    """For a table."""
    return number(value) + (f" [{number(interval[0])}, {number(interval[1])}]" if interval else "")


def span(interval: Interval) -> str:
    """For a sentence."""
    return f"95% CI {number(interval[0])} to {number(interval[1])}"


def p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    if p < 0.001:
        return "< .001"
    if p > 0.999:
        return "> .999"
    # Rounding must not carry a significant value up to the threshold.
    return f"{min(p, SIGNIFICANCE - 0.001) if p < SIGNIFICANCE else p:.3f}".removeprefix("0")


def p_equals(p: float | None) -> str:
    return f"p = {p_value(p)}".replace("= <", "<").replace("= >", ">").replace(" ", "\N{NO-BREAK SPACE}")


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or f'{noun}s'}"


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
