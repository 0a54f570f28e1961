"""Lays out line charts, which a template draws as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs

WIDTH, HEIGHT = 360, 210
LEFT, RIGHT, TOP, BOTTOM = 46, 350, 10, 178
MOST_POINTS = 200


class Point(NamedTuple):
    x: float
    y: float
    interval: tuple[float, float] | None = None


@attrs.frozen
class Line:
    name: str
    points: Sequence[Point]
    limit: bool = False
    """It is a ceiling, and no measurement."""


@attrs.frozen
class Chart:
    """All positions are pixels."""

    title: str
    x_title: str
    lines: list[Line]
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]


def chart(title: str, x_title: str, lines: Sequence[Line], share: bool = False) -> Chart | None:
    """None if there is nothing to draw. With `share`, values are shown as percentages."""
    lines = [attrs.evolve(line, points=_thinned(line.points)) for line in lines]
    lines = [line for line in lines if line.points]
    if all(line.limit for line in lines):
        return None
    points = [point for line in lines for point in line.points]
    heights = [y for point in points for y in (point.y, *(point.interval or ()))]
    xs = _ticks([point.x for point in points], smallest=1)
    ys = _ticks([0, *heights] if share else heights, smallest=0.01 if share else 1e-9)

    def across(x: float) -> float:
        return round(LEFT + 8 + (x - xs[0]) / (xs[-1] - xs[0]) * (RIGHT - LEFT - 16), 1)

    def up(y: float) -> float:
        return round(BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (BOTTOM - TOP), 1)

    def placed(point: Point) -> Point:
        x, y, interval = point
        return Point(across(x), up(y), interval and (up(interval[0]), up(interval[1])))

    return Chart(
        title,
        x_title,
        [attrs.evolve(line, points=[placed(point) for point in line.points]) for line in lines],
        {across(x): f"{x:g}" for x in xs},
        {up(y): f"{100 * y:zg}%" if share else f"{y:z.4g}" for y in ys},
    )


def _ticks(values: Sequence[float], smallest: float) -> list[float]:
    """Round values that span these."""
    low, high = min(values), max(values)
    rough = max(smallest, (high - low or abs(high) or 1) / 5)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough * 0.999)
    first = math.floor(low / step + 1e-9)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step - 1e-9)) + 1)]


def _thinned(points: Sequence[Point]) -> list[Point]:
    """A long curve becomes the means of its stretches."""
    points = [point for point in points if point.y is not None and math.isfinite(point.y)]
    size = math.ceil(len(points) / MOST_POINTS)
    if size <= 1:
        return points
    stretches = (points[start : start + size] for start in range(0, len(points), size))
    return [Point(each[-1].x, sum(point.y for point in each) / len(each)) for each in stretches]
