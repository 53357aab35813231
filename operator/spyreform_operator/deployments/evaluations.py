"""Has one pod run a version's cases on each engine, and keeps the first result for all the others."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from spyreform.api.schema import DeploymentVerdict, EvaluationResult
from spyreform.catalog import Entry, EvaluationRun, SchemaVersion
from spyreform.report import PodReport


@dataclass(frozen=True)
class Evaluations:
    reports: Sequence[PodReport]
    """This includes pods that are not ready, because a new pod waits for the results."""
    engines: Set[str]
    """The ids of the engines in use. Results on any other engine are dropped."""

    def runs(
        self, key: str, versions: Sequence[SchemaVersion], stored: Entry, verdict: DeploymentVerdict
    ) -> list[EvaluationRun]:
        """For the catalog's entry. If the catalog was lost, the results come from the schema's status."""
        runs = [
            self._next(key, stored.evaluation(version.id, engine), verdict)
            for version in versions
            if version.definition.evaluation.cases
            for engine in sorted(self.engines)
        ]
        return [run for run in runs if run.runner or run.passed is not None]

    def results(self, key: str, entry: Entry, verdict: DeploymentVerdict) -> list[EvaluationResult]:
        """For the schema's status: the catalog's counts, with the cases that failed."""
        results = []
        for run in entry.evaluations:
            if run.passed is None:
                continue
            cases = next(
                each for each in entry.versions if each.id == run.version
            ).definition.evaluation.cases
            agreeing = (each.failed for each in self._known(key, run, verdict) if each.passed == run.passed)
            failed = [
                each.model_copy(update={"name": cases[each.number - 1].name}) for each in next(agreeing, [])
            ]
            results.append(
                EvaluationResult(
                    version=run.version, engine=run.engine, cases=len(cases), passed=run.passed, failed=failed
                )
            )
        return results

    def _next(self, key: str, run: EvaluationRun, verdict: DeploymentVerdict) -> EvaluationRun:
        if run.passed is not None:
            return run
        if known := self._known(key, run, verdict):
            return run.model_copy(update={"runner": None, "passed": known[0].passed})
        waiting = [
            pod.identity.instance
            for pod in self.reports
            if pod.identity and pod.identity.engine == run.engine
            if (report := pod.schemas.get(key)) and run.version in (report.awaiting_evaluation or ())
        ]
        return run if run.runner in waiting else run.model_copy(update={"runner": next(iter(waiting), None)})

    def _known(self, key: str, run: EvaluationRun, verdict: DeploymentVerdict) -> list[EvaluationResult]:
        results = list(verdict.evaluations or ())
        for report in filter(None, (pod.schemas.get(key) for pod in self.reports)):
            results += report.evaluations or ()
        return [each for each in results if (each.version, each.engine) == (run.version, run.engine)]
