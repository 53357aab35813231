"""Which schema to analyze, warm or evaluate next, and what each one serves in the meantime. No I/O."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import Self

from spyreform.api.schema import Evaluation, EvaluationResult, SchemaState
from spyreform.catalog import Catalog, EvaluationRun, SchemaVersion, tenant_of
from spyreform.findings import Finding, FindingCode, error, errors_among
from spyreform.report import PodIdentity, SchemaReport, most_important
from spyreform.verdict import Policy, Verdict
from spyreform_runtime.fair_queue import FairQueue
from spyreform_sidecar.schema_table import SchemaTable, ServedSchema, TableEntry

# The budget is wall time, and a new pod may be on a busier node than the one that accepted a schema.
ESTABLISHED_BUDGETS = 4


class Stage(Enum):
    ANALYZING = auto()
    WARMING = auto()
    EVALUATING = auto()
    """Warm, and waiting for the catalog to say how its cases went."""
    SERVING = auto()
    REJECTED = auto()
    OVER_QUOTA = auto()
    """Rejected until its tenant has compile time to spare."""


_REJECTED = (Stage.REJECTED, Stage.OVER_QUOTA)
_STATES = {Stage.SERVING: SchemaState.SERVING, **dict.fromkeys(_REJECTED, SchemaState.REJECTED)}


@dataclass(eq=False)
class Job:
    """One version's way through the compiler and then the engine."""

    key: str
    version: SchemaVersion
    established: bool = False
    """Callers already get this revision, so neither a quota nor a busy node should take it from them."""
    stage: Stage = Stage.ANALYZING
    verdict: Verdict = field(default_factory=Verdict)
    cost_seconds: float = 0.0
    engine_failures: int = 0
    served: ServedSchema | None = None
    """What the table gets, once the job has been warmed."""
    evaluation: EvaluationResult | None = None
    """If this pod has run its cases."""

    @classmethod
    def of(cls, key: str, version: SchemaVersion) -> Self:
        if version.missing_features:
            return cls(key, version, stage=Stage.REJECTED, verdict=Verdict(findings=[version.too_new()]))
        return cls(key, version)

    @property
    def tenant(self) -> str:
        return tenant_of(self.key)

    @property
    def errors(self) -> list[Finding]:
        return errors_among(self.verdict.findings)


class Schedule:
    """Keeps the table in step with the catalog as jobs advance."""

    def __init__(self, table: SchemaTable, identity: PodIdentity | None = None) -> None:
        """Without an identity, as outside a cluster, a schema's cases do not hold it back."""
        self.identity = identity
        self.catalog = Catalog()
        self._table = table
        self._changed = asyncio.Event()
        self._jobs: dict[str, list[Job]] = {}
        self._to_analyze: FairQueue[Job] = FairQueue()
        self._to_warm: FairQueue[Job] = FairQueue()
        self._evaluating: dict[str, list[Job]] = {}
        self._reports: dict[str, SchemaReport] = {}
        self._costs: defaultdict[str, dict[str, float]] = defaultdict(dict)

    @property
    def pending(self) -> bool:
        return bool(self._to_analyze or self._to_warm)

    async def wait_for_change(self) -> None:
        await self._changed.wait()

    def next_to_analyze(self, busy_tenants: Collection[str] = ()) -> Job | None:
        return self._to_analyze.next(busy_tenants)

    def next_to_warm(self) -> Job | None:
        return self._to_warm.next()

    def several_to_warm(self, count: int) -> list[Job]:
        """In no fair order, so only for a pod that serves nobody until all are warm."""
        return list(islice(self._to_warm, count))

    def to_evaluate(self) -> set[Job]:
        """Those whose cases this pod has been chosen to run."""
        instance = self.identity and self.identity.instance
        waiting = (job for jobs in self._evaluating.values() for job in jobs if not job.evaluation)
        return {job for job in waiting if (run := self._run_of(job)) and run.runner == instance}

    def awaited(self) -> list[str]:
        """The schemas that the deployment serves, and that this pod cannot until they are evaluated."""
        return [
            key
            for key in self._evaluating
            if (entry := self.catalog.entries[key]).serving_revision
            and not (entry.may_break or self._reports[key].serving_revision)
        ]

    def in_use(self, key: str) -> Job | None:
        """The job that is served under this name, or is on its way to that."""
        return next((job for job in self._jobs.get(key, []) if job.stage not in _REJECTED), None)

    def lost(self) -> list[Job]:
        """For each schema that the deployment serves and this pod has rejected, the last job it tried."""
        return [
            self._jobs[key][-1]
            for key, entry in self.catalog.entries.items()
            if entry.serving_revision and not entry.may_break and not self.in_use(key)
        ]

    def try_again(self, job: Job) -> None:
        job.stage, job.verdict = Stage.ANALYZING, Verdict()
        self._advance(job.key)

    def reports(self) -> dict[str, SchemaReport]:
        return dict(self._reports)

    def policy_for(self, job: Job) -> Policy:
        policy = self.catalog.policy
        budget = policy.compile_budget_seconds * (ESTABLISHED_BUDGETS if job.established else 1)
        return policy.model_copy(
            update={
                "compile_budget_seconds": budget,
                "overrides": (),  # No verdict depends on them, and they may be many.
                "reject_mistakes": not job.established,
                "reject_slow_masks": not job.established,
            }
        )

    def load(self, catalog: Catalog) -> None:
        previous, self.catalog = self.catalog, catalog
        self._table.policy = catalog.policy
        self._notify()
        for key in (removed := previous.entries.keys() - catalog.entries.keys()):
            del self._jobs[key]
            self._advance(key)
        reanalyze = _affects_verdicts(previous.policy) != _affects_verdicts(catalog.policy)
        changed = {
            key for key, new in catalog.entries.items() if reanalyze or new != previous.entries.get(key)
        }
        # Their tenants may be within the quota again.
        relieved = {tenant_of(key) for key in removed | (changed & previous.entries.keys())}
        new_quota = previous.policy != catalog.policy

        for key, entry in catalog.entries.items():
            jobs = self._jobs.get(key, [])
            known = {each.version.id: each for each in jobs if each.stage is not Stage.OVER_QUOTA}
            retry = (new_quota or tenant_of(key) in relieved) and len(known) < len(jobs)
            if key in changed or retry:
                if reanalyze:
                    known.clear()
                self._jobs[key] = [
                    known.get(version.id) or Job.of(key, version) for version in entry.versions
                ]
                for job in self._jobs[key]:
                    job.established = job.version.definition.revision == entry.serving_revision
                    if job.stage is Stage.EVALUATING:
                        self._apply_evaluation(job)
                self._advance(key)

    def is_within_quota(self, job: Job) -> bool:
        """Whether the tenant's compile time is within its quota, with what this job has cost so far."""
        quota = self._table.limits_of(job.tenant).max_compile_seconds
        if quota is None or job.established:
            return True
        others = sum(cost for key, cost in self._costs[job.tenant].items() if key != job.key)
        return others + job.cost_seconds <= quota

    def analyzed(self, job: Job, verdict: Verdict, seconds: float) -> None:
        """A rejected schema costs the time that it took to find out."""
        job.cost_seconds = verdict.compile_seconds if verdict.accepted else seconds
        if verdict.accepted and not self.is_within_quota(job):
            self.refuse_over_quota(job)
        else:
            job.stage, job.verdict = Stage.WARMING if verdict.accepted else Stage.REJECTED, verdict
            self._advance(job.key)

    def refuse_over_quota(self, job: Job) -> None:
        quota = self._table.limits_of(job.tenant).max_compile_seconds
        finding = error(
            FindingCode.COMPILE_QUOTA,
            f"The schemas of namespace {job.tenant} take more than {quota} s to compile, rejected ones"
            " included.",
            "Delete or simplify slow ones, or have tenants.maxCompileSeconds raised.",
        )
        self.reject(job, finding, Stage.OVER_QUOTA)

    def reject(self, job: Job, finding: Finding, stage: Stage = Stage.REJECTED) -> None:
        job.stage, job.verdict = stage, Verdict(findings=[finding])
        self._advance(job.key)

    def warmed(self, job: Job, seconds: float) -> ServedSchema:
        verdict = job.verdict
        assert verdict.engine and verdict.enforcement
        job.engine_failures = 0
        job.served = served = ServedSchema(
            definition=job.version.definition,
            engine=verdict.engine,
            enforcement=verdict.enforcement,
            findings=verdict.findings,
            compile_seconds=verdict.compile_seconds,
            warm_seconds=seconds,
            grammar_bytes=verdict.grammar_bytes,
        )
        self._apply_evaluation(job)
        self._advance(job.key)
        return served

    def evaluated(self, job: Job, result: EvaluationResult) -> None:
        """It is only reported. This pod acts on it as the others do, once the catalog has it."""
        job.evaluation = result
        self._advance(job.key)

    def engine_stopped(self) -> None:
        """Verdicts stand, but the next engine starts with an empty cache."""
        for key, jobs in self._jobs.items():
            for job in jobs:
                if job.stage in (Stage.EVALUATING, Stage.SERVING):
                    job.stage = Stage.WARMING
            self._advance(key)

    def _notify(self) -> None:
        """Wakes those that wait now."""
        self._changed.set()
        self._changed.clear()

    def _run_of(self, job: Job) -> EvaluationRun | None:
        """None if the job needs no evaluation."""
        entry = self.catalog.entries.get(job.key)
        if not (entry and self.identity and job.version.definition.evaluation.cases):
            return None
        return entry.evaluation(job.version.id, self.identity.engine)

    def _apply_evaluation(self, job: Job) -> None:
        run, definition = self._run_of(job), job.version.definition
        if run is None or (run.passed is not None and definition.passes_with(run.passed)):
            job.stage = Stage.SERVING
        elif run.passed is None:
            job.stage = Stage.EVALUATING
        else:
            job.stage = Stage.REJECTED
            job.verdict = Verdict(findings=[_fell_short(definition.evaluation, run.passed)])

    def _advance(self, key: str) -> None:
        """Queues the schema's next job, and brings its table entry and its report up to date."""
        self._notify()
        namespace, _, name = key.partition("/")
        self._to_analyze.discard(namespace, key)
        self._to_warm.discard(namespace, key)
        self._evaluating.pop(key, None)
        if key not in self._jobs:
            self._table.remove(namespace, name)
            self._reports.pop(key, None)
            self._costs[namespace].pop(key, None)
            return

        jobs = self._jobs[key]
        self._costs[namespace][key] = sum(job.cost_seconds for job in jobs)
        candidate, evaluating, target = jobs[0], [], None
        for job in jobs:
            # The last good version goes ahead meanwhile, so that a new pod has something to serve.
            if job.stage is Stage.EVALUATING:
                evaluating.append(job)
            elif job.stage not in _REJECTED:
                target = job
                break
        if evaluating:
            self._evaluating[key] = evaluating
        if target and target.stage is Stage.SERVING:
            served = target.served
        else:
            current = self._table.get(namespace, name)
            served = current.served if current and (target or evaluating) else None
            if target:
                queue = self._to_warm if target.stage is Stage.WARMING else self._to_analyze
                queue.put(namespace, key, target, first=target.established)

        state, findings = _STATES.get(candidate.stage, SchemaState.WARMING), candidate.verdict.findings
        elsewhere = self.catalog.entries[key].serving_revision is not None
        self._table.put(TableEntry(namespace, name, state, findings, served, elsewhere))
        self._reports[key] = SchemaReport(
            candidate_id=candidate.version.id,
            state=state,
            findings=most_important(findings),
            serving_revision=served and served.definition.revision,
            enforcement=served and served.enforcement,
            compile_seconds=served.compile_seconds if served else 0.0,
            awaiting_evaluation=[job.version.id for job in evaluating] or None,
            evaluations=[job.evaluation for job in jobs if job.evaluation] or None,
        )


def _fell_short(evaluation: Evaluation, passed: int) -> Finding:
    """Other tenants can read a shared schema's findings, so this names no case."""
    return error(
        FindingCode.EVALUATION_FAILED,
        f"The model passed {passed} of {len(evaluation.cases)} cases, and evaluation.minPassPercent is"
        f" {evaluation.min_pass_percent:g}.",
        "The schema's status lists the failed cases, and `spyreform eval --send inline` shows their answers.",
    )


def _affects_verdicts(policy: Policy) -> tuple[bool, int]:
    return policy.disable_fallback, policy.compile_budget_seconds
