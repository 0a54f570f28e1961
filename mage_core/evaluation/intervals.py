"""Means with 95% intervals, in which values of one unit count as one observation."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

Samples: TypeAlias = Sequence[tuple[Hashable, float]]
"""Values, each with its unit: a task, or a seed."""


class Estimate(NamedTuple):
    mean: float | None
    interval: tuple[float, float] | None
    """None with fewer than two units."""


def share(samples: Samples) -> Estimate:
    """Two made-up successes and two failures keep it honest near 0 and 1 (Agresti and Coull)."""
    return estimate(samples, (0, 0, 1, 1))


def share_difference(samples: Samples) -> Estimate:
    """Of paired shares, with one made-up pair each way (Bonett and Price)."""
    return estimate(samples, (-1, 1))


def amount(samples: Samples) -> Estimate:
    """Counts the extremes once more, because rewards are often rare and large.

    If all values are equal, 0 stands for the other extreme, which was too rare to be seen.
    """
    values = {value for _, value in samples}
    values |= {0} if len(values) < 2 else set()
    return estimate(samples, (min(values), max(values)), bounded=False)


def estimate(samples: Samples, made_up: Sequence[float] = (), bounded: bool = True) -> Estimate:
    """Student's interval, on the units' sums. `made_up` units shape it, but never the mean."""
    from scipy.special import stdtrit

    units = defaultdict(list)
    for unit, value in samples:
        units[unit].append(value)
    mean = fmean(value for _, value in samples) if samples else None
    if mean is None or len(units) < 2:
        return Estimate(mean, None)
    size = len(samples) / len(units)
    sums: list[tuple[float, float]] = [(math.fsum(each), len(each)) for each in units.values()]
    sums += [(value * size, size) for value in made_up]
    count = math.fsum(n for _, n in sums)
    center = math.fsum(total for total, _ in sums) / count
    spread = math.fsum((total - center * n) ** 2 for total, n in sums) * len(sums) / (len(sums) - 1)
    margin = float(stdtrit(len(units) - 1, 0.975)) * math.sqrt(spread) / count
    low, high = min(mean, center - margin), max(mean, center + margin)
    if made_up and bounded:
        low, high = max(low, min(made_up)), min(high, max(made_up))
    return Estimate(mean, (float(low), float(high)))
