"""Prometheus metrics. A request only adds to plain numbers; a scrape does the formatting."""

import asyncio
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain, starmap

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from spyreform.api.schema import SchemaState
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.context import INLINE, PLAIN, UNKNOWN, RequestContext
from spyreform_sidecar.gateway.identify import Identities
from spyreform_sidecar.gateway.memory import MemoryBudget
from spyreform_sidecar.gateway.telemetry.exposition import Sample, family, labels
from spyreform_sidecar.services import Services

LATENCY_BOUNDS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0)

_BUCKETS = (*map(str, LATENCY_BOUNDS), "+Inf")
_Subject = tuple[str, str]


@dataclass(slots=True)
class _Tally:
    outcomes: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    causes: Counter[str] = field(default_factory=Counter)
    rules: defaultdict[tuple[str, str, str], int] = field(default_factory=lambda: defaultdict(int))
    """By name, action and outcome."""
    latencies: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS) + 1))
    seconds: float = 0.0
    queue_seconds: float = 0.0
    deprecated: int = 0
    cases: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Metrics:
    """Labels are names from the catalog or the keys, or fixed words, never a caller's text."""

    def __init__(
        self, services: Services, identities: Identities | None, admission: Admission, memory: MemoryBudget
    ) -> None:
        self._table = services.table
        self._state = services.state
        self._queue = services.queue
        self._identities = identities
        self._admission = admission
        self._memory = memory
        self._tallies: dict[_Subject, _Tally] = {}
        self._errors: Counter[tuple[str, str]] = Counter()
        self._prune_at = 64
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)

    def record(self, context: RequestContext, seconds: float) -> None:
        tally = self._tally(context)
        if context.error_code:
            self._errors[context.tenant, context.error_code] += 1
        tally.deprecated += context.deprecated
        tally.outcomes[context.outcome] += 1
        for cause in context.causes:
            tally.causes[cause] += 1
        for result in context.rule_results:
            tally.rules[result.name, result.action, result.outcome] += 1
        tally.latencies[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        tally.seconds += seconds
        tally.queue_seconds += context.queue_seconds
        tally.prompt_tokens += context.prompt_tokens
        tally.completion_tokens += context.completion_tokens

    def record_case(self, context: RequestContext) -> None:
        """Its tokens are its tenant's. Its outcome is left out, since no caller got it."""
        tally = self._tally(context)
        tally.cases += 1
        tally.prompt_tokens += context.prompt_tokens
        tally.completion_tokens += context.completion_tokens

    def _tally(self, context: RequestContext) -> _Tally:
        subject = (context.tenant, context.schema)
        if (tally := self._tallies.get(subject)) is None:
            if len(self._tallies) >= self._prune_at:
                self._forget_what_is_gone()
            tally = self._tallies[subject] = _Tally()
        return tally

    async def render(self, in_flight: int) -> AsyncIterator[bytes]:
        """Requests go on between the pieces, so what they change is read from copies."""
        self._forget_what_is_gone()
        yield generate_latest(self._process)
        for piece in chain(self._of_the_pod(in_flight), self._of_requests(), self._of_schemas()):
            yield piece
            await asyncio.sleep(0)

    def _of_the_pod(self, in_flight: int) -> Iterator[bytes]:
        ready = self._state.ready
        yield from family("spyreform_ready", "gauge", "Whether the engine is proven and warm.", [("", ready)])
        yield from family("spyreform_requests_in_flight", "gauge", "Requests under way.", [("", in_flight)])
        held = self._memory.held
        yield from family("spyreform_bytes_in_flight", "gauge", "What requests hold in memory.", [("", held)])
        keys, slots = self._identities.key_counts if self._identities else {}, self._admission.taken.copy()
        yield from family(
            "spyreform_tenant_keys",
            "gauge",
            "API keys that work.",
            ((f"{{{labels(tenant=tenant)}}}", count) for tenant, count in keys.items() if count),
        )
        yield from family(
            "spyreform_tenant_in_flight",
            "gauge",
            "What counts against maxConcurrentRequests.",
            ((f"{{{labels(tenant=tenant)}}}", slots.get(tenant, 0)) for tenant in {**keys, **slots}),
        )
        waiting, by_tenant = self._queue.backlog, self._queue.backlog_by_tenant()
        yield from family("spyreform_requests_waiting", "gauge", "The length of the queue.", [("", waiting)])
        yield from family(
            "spyreform_tenant_waiting",
            "gauge",
            "A tenant's part of the queue.",
            [(f"{{{labels(tenant=tenant)}}}", by_tenant.get(tenant, 0)) for tenant in {**keys, **slots}],
        )
        yield from family(
            "spyreform_errors_total",
            "counter",
            "The sidecar's refusals and errors.",
            [(f"{{{labels(code=code, tenant=tenant)}}}", n) for (tenant, code), n in self._errors.items()],
        )

    def _of_requests(self) -> Iterator[bytes]:
        tallies = [
            (labels(schema=schema, tenant=tenant), each) for (tenant, schema), each in self._tallies.items()
        ]
        for name, kind, meaning, samples in _REQUEST_FAMILIES:
            yield from family(name, kind, meaning, chain.from_iterable(starmap(samples, tallies)))

    def _of_schemas(self) -> Iterator[bytes]:
        entries = [(f"{{{labels(schema=each.name, tenant=each.namespace)}}}", each) for each in self._table]
        served = [(series, each.served) for series, each in entries if each.served]

        def gauge(name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[bytes]:
            return family(f"spyreform_schema_{name}", "gauge", meaning, samples)

        yield from gauge(
            "warm",
            "Whether some revision of the schema can be called.",
            ((series, self._state.ready and each.served is not None) for series, each in entries),
        )
        yield from gauge(
            "rejected",
            "Whether its newest revision was rejected.",
            ((series, each.state is SchemaState.REJECTED) for series, each in entries),
        )
        yield from gauge(
            "compile_seconds",
            "What the compiler took for the serving revision.",
            ((series, each.compile_seconds) for series, each in served),
        )
        yield from gauge(
            "warm_seconds",
            "What the engine took to warm the serving revision.",
            ((series, each.warm_seconds) for series, each in served),
        )
        yield from gauge(
            "deprecated",
            "Present while the serving revision is deprecated.",
            ((series, 1) for series, each in served if each.definition.deprecated),
        )

    def _forget_what_is_gone(self) -> None:
        self._tallies = {subject: tally for subject, tally in self._tallies.items() if self._exists(*subject)}
        for subject, tally in self._tallies.items():
            if tally.rules:
                self._forget_old_rules(*subject, tally)
        tenants = {tenant for tenant, _ in self._tallies}
        self._errors = Counter({key: n for key, n in self._errors.items() if key[0] in tenants})
        self._prune_at = 2 * len(self._tallies) + 64

    def _forget_old_rules(self, tenant: str, schema: str, tally: _Tally) -> None:
        namespace, _, name = schema.rpartition("/")
        if (entry := self._table.get(namespace or tenant, name)) and entry.served:
            current = {(each.name, each.action) for each in entry.served.definition.validations}
            for key in [key for key in tally.rules if key[:2] not in current]:
                del tally.rules[key]

    def _exists(self, tenant: str, schema: str) -> bool:
        if tenant and self._identities and not self._identities.knows(tenant):
            return False
        namespace, _, name = schema.rpartition("/")
        return schema in (PLAIN, INLINE, UNKNOWN) or bool(self._table.get(namespace or tenant, name))


def _outcomes(subject: str, tally: _Tally) -> list[Sample]:
    return [(f'{{outcome="{outcome}",{subject}}}', count) for outcome, count in tally.outcomes.items()]


def _causes(subject: str, tally: _Tally) -> list[Sample]:
    return [(f'{{cause="{cause}",{subject}}}', count) for cause, count in tally.causes.items()]


def _rules(subject: str, tally: _Tally) -> list[Sample]:
    return [
        (f'{{action="{action}",outcome="{outcome}",{labels(rule=name)},{subject}}}', count)
        for (name, action, outcome), count in tally.rules.items()
    ]


def _tokens(subject: str, tally: _Tally) -> list[Sample]:
    return [
        (f'{{{subject},type="prompt"}}', tally.prompt_tokens),
        (f'{{{subject},type="completion"}}', tally.completion_tokens),
    ]


def _deprecated(subject: str, tally: _Tally) -> list[Sample]:
    return [(f"{{{subject}}}", tally.deprecated)] if tally.deprecated else []


def _queue_seconds(subject: str, tally: _Tally) -> list[Sample]:
    return [(f"{{{subject}}}", tally.queue_seconds)]


def _cases(subject: str, tally: _Tally) -> list[Sample]:
    return [(f"{{{subject}}}", tally.cases)] if tally.cases else []


def _latencies(subject: str, tally: _Tally) -> list[Sample]:
    buckets = zip(_BUCKETS, accumulate(tally.latencies), strict=True)
    return [
        *((f'_bucket{{le="{bound}",{subject}}}', count) for bound, count in buckets),
        (f"_count{{{subject}}}", sum(tally.latencies)),
        (f"_sum{{{subject}}}", tally.seconds),
    ]


_REQUEST_FAMILIES = (
    ("spyreform_requests_total", "counter", "Requests by outcome.", _outcomes),
    ("spyreform_output_failures_total", "counter", "Tries whose output would not do.", _causes),
    ("spyreform_rule_checks_total", "counter", "Runs of each rule, by outcome.", _rules),
    ("spyreform_tokens_total", "counter", "Tokens, retries included.", _tokens),
    (
        "spyreform_deprecated_requests_total",
        "counter",
        "Requests that named a deprecated schema.",
        _deprecated,
    ),
    ("spyreform_queue_seconds_total", "counter", "Time spent waiting for the engine.", _queue_seconds),
    ("spyreform_evaluation_requests_total", "counter", "Requests for a schema's cases.", _cases),
    ("spyreform_request_duration_seconds", "histogram", "From a request to its answer's end.", _latencies),
)
