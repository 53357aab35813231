"""The figures of a benchmark. `-o json` prints these as they are."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from spyreform.model import Model
from spyreform_cli.terminal import printable, table

Ending = Literal["valid", "truncated", "invalid", "error"]


@dataclass(frozen=True)
class Measurement:
    outcome: Ending
    """A plain answer has nothing to break, and so is valid."""
    seconds: float
    tokens: int = 0
    error: str = ""


class Latency(Model):
    """Times are in milliseconds. Only `first` counts the first request, and none counts a failed one."""

    first: float
    p50: float | None = None
    p95: float | None = None
    per_token: float | None = None
    mean_tokens: float | None = None

    @classmethod
    def of(cls, samples: Sequence[Measurement]) -> Self:
        first, steady = samples[0].seconds * 1000, [each for each in samples[1:] if not each.error]
        if not steady:
            return cls(first=first)
        times, tokens = sorted(each.seconds * 1000 for each in steady), sum(each.tokens for each in steady)
        # By nearest rank, so each is a time that was really measured.
        p50, p95 = (times[math.ceil(len(times) * percent / 100) - 1] for percent in (50, 95))
        per_token = sum(times) / tokens if tokens else None
        return cls(first=first, p50=p50, p95=p95, per_token=per_token, mean_tokens=tokens / len(steady))


class Summary(Model):
    reference: str
    model: str
    enforcement: str | None
    requests: int
    concurrency: int
    constrained: Latency
    plain: Latency
    outcomes: dict[str, int | None]
    """How the constrained requests ended. If `retried` is unknown, `valid` includes those answers."""
    errors: dict[str, int]
    """How many requests, constrained or plain, failed with each message."""


def count_outcomes(samples: Sequence[Measurement], retried: int | None) -> dict[str, int | None]:
    counts = Counter[str](sample.outcome for sample in samples)
    failures = {outcome: counts[outcome] for outcome in ("truncated", "invalid", "error")}
    return {"valid": counts["valid"] - (retried or 0), "retried": retried, **failures}


def as_text(summary: Summary) -> str:
    title = (
        f"{summary.reference} ({summary.enforcement}) on {summary.model}:"
        f" {summary.requests} requests of each sort, {summary.concurrency} at a time"
    )
    latencies = table(
        ("", "FIRST MS", "P50 MS", "P95 MS", "MS/TOKEN", "TOKENS"),
        [
            (sort, *(None if figure is None else f"{figure:.1f}" for figure in dict(latency).values()))
            for sort, latency in (("constrained", summary.constrained), ("plain", summary.plain))
        ],
    )
    shares = table(
        ("OUTCOME", "ANSWERS", "SHARE"),
        [
            (outcome, count, None if count is None else f"{count / summary.requests:.1%}")
            for outcome, count in summary.outcomes.items()
        ],
    )
    errors = [printable(f"{count} failed with {message}") for message, count in summary.errors.items()]
    return "\n".join([printable(title), "", *latencies, "", *shares, *errors])
