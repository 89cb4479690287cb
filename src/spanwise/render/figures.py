"""How numbers are written."""

from __future__ import annotations

import math

UNDEFINED = "n/a"


def percent(ratio: float | None, digits: int = 2) -> str:
    """Out of 100, without the sign."""
    return UNDEFINED if ratio is None or math.isnan(ratio) else f"{100 * ratio:.{digits}f}"


def change(difference: float | None, digits: int = 2) -> str:
    """A difference between ratios in points, with its sign."""
    if difference is None or math.isnan(difference):
        return UNDEFINED
    return f"{100 * difference:+.{digits}f}"


def between(interval: tuple[float, float] | None, signed: bool = False) -> str:
    """An interval in per cent, as "81.0 to 84.5". With `signed`, its edges are changes."""
    if interval is None or math.isnan(interval[0]):
        return UNDEFINED
    low, high = ((change if signed else percent)(edge, 1) for edge in interval)
    return f"{low} to {high}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return UNDEFINED
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def level(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def amount(count: float) -> str:
    return f"{int(count):,}" if count == int(count) else f"{count:,.1f}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{amount(count)} {noun if count == 1 else plural or noun + 's'}"
