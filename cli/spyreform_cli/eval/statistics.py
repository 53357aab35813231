"""The confidence interval of a pass rate, and the significance of a change in it."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(passed: int, total: int) -> tuple[float, float]:
    """At 95% confidence, in percent. Unlike the normal approximation, it holds near 0 and 100."""
    centre = passed + _Z**2 / 2
    spread = _Z * math.sqrt(passed * (total - passed) / total + _Z**2 / 4)
    scale = 100 / (total + _Z**2)
    return round(max(0.0, centre - spread) * scale, 2), round((centre + spread) * scale, 2)


def mcnemar_p_value(broken: int, mended: int) -> float:
    """McNemar's exact test: how often changes would fall this unevenly, if neither run were better."""
    changed = broken + mended
    tail, ways = 0, 1
    for count in range(min(broken, mended) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << changed))
