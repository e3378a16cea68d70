"""Coordinates for the report's SVG charts, which take their colours from the page's theme."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

WIDTH = 520
HEIGHT = 210
LEFT = 56
RIGHT = 14
TOP = 12
BOTTOM = 26
MIN_POWER = -9
MAX_BARS = 30
MAX_VALUE = 1e150  # beyond it, a span could overflow


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, least_step: float = 0) -> list[tuple[float, str]]:
        """About five round values, each with its place."""
        rough = max((self.high - self.low) / 5, least_step)
        if rough <= max(abs(self.high) * 1e-9, 1 / MAX_VALUE):
            return [(self.at(self.low), f"{self.low:.4g}")]
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * lead for lead in (1, 2, 5, 10) if power * lead >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(count * step), f"{count * step:.6g}") for count in counts]


def line_chart(lines: Mapping[str, Sequence[tuple[float, float]]]) -> dict[str, Any] | None:
    """Each line's name is also its CSS class."""
    finite = {
        name: [p for p in line if all(abs(v) < MAX_VALUE for v in p)]
        for name, line in lines.items()
    }
    points = [point for line in finite.values() for point in line]
    if not points:
        return None
    xs, ys = zip(*points, strict=True)
    room = (max(ys) - min(ys)) * 0.08
    across = Axis(min(xs), max(xs), LEFT, WIDTH - RIGHT)
    up = Axis(min(ys) - room, max(ys) + room, HEIGHT - BOTTOM, TOP)
    return {
        "size": (WIDTH, HEIGHT),
        "span": (LEFT, WIDTH - RIGHT),
        "x_ticks": across.ticks(least_step=1),
        "y_ticks": up.ticks(),
        "lines": {
            name: [(across.at(x), up.at(y)) for x, y in line] for name, line in finite.items()
        },
    }


def error_bars(errors: Mapping[str, float], limit: float | None) -> dict[str, Any]:
    """Errors on a log scale, in percent of the width. Of many, those around the first too large."""
    names = list(errors)
    first = next((at for at, n in enumerate(names) if limit is not None and errors[n] > limit), 0)
    start = max(min(first - 4, len(names) - MAX_BARS), 0)
    most = math.ceil(math.log10(max(*errors.values(), limit or 0, 0.1) * 1.01))
    scale = Axis(MIN_POWER, most, 0, 100)

    def place(error: float) -> float:
        return scale.at(math.log10(max(error, 10**MIN_POWER)))

    shown = names[start : start + MAX_BARS]
    return {
        "bars": [
            (n, errors[n], place(errors[n]), limit is None or errors[n] > limit) for n in shown
        ],
        "limit": place(limit) if limit else None,
        "hidden": len(names) - len(shown),
    }
