"""What the operator asks of a preflight Job, and what the Job answers."""

import base64
import gzip
import json
from typing import Self

from spyreform.api.deployment import Versions
from spyreform.api.schema import Enforcement
from spyreform.findings import errors_among
from spyreform.model import Model
from spyreform.verdict import Policy, Verdict

# The answer travels as a termination message. The kubelet divides 12 KiB among a pod's containers, injected
# ones included, so this holds for twelve.
MAX_RESULT_BYTES = 1000
MAX_PROBLEM_BYTES = 800
MAX_CAUSE_LENGTH = 120


class Expectation(Model):
    """What a schema has today, and must keep."""

    version_id: str
    enforcement: Enforcement

    def broken_by(self, verdict: Verdict) -> str | None:
        if not verdict.accepted:
            errors = errors_among(verdict.findings)
            return f"would be rejected ({str(errors[0])[:MAX_CAUSE_LENGTH]})"
        if (self.enforcement, verdict.enforcement) == (Enforcement.FULL, Enforcement.PARTIAL):
            return "would drop from Full to Partial"
        return None


class PreflightRequest(Model):
    pins: Versions
    policy: Policy
    schemas: dict[str, Expectation]
    """By `namespace/name`. Their texts are in the catalog."""

    def encode(self) -> str:
        """Small enough for an annotation, also with thousands of schemas."""
        return base64.b64encode(gzip.compress(self.model_dump_json().encode(), mtime=0)).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        return cls.model_validate_json(gzip.decompress(base64.b64decode(text)))


class PreflightResult(Model):
    problem: str | None = None
    """What is wrong with the new pod itself."""
    broken: dict[str, str] = {}
    """How each schema would break."""
    unlisted: int = 0
    """Further schemas that would break."""

    @property
    def passed(self) -> bool:
        return not (self.problem or self.broken or self.unlisted)

    def encode(self) -> str:
        """Lists as many schemas as fit."""
        broken, problem = list(self.broken.items()), self.problem
        while problem and len(json.dumps(problem)) > MAX_PROBLEM_BYTES:
            problem = problem[: min(len(problem) - 10, MAX_PROBLEM_BYTES)]
        for count in range(min(len(broken), 100), -1, -1):
            shortened = PreflightResult(
                problem=problem,
                broken=dict(broken[:count]),
                unlisted=self.unlisted + len(broken) - count,
            )
            if len((text := shortened.model_dump_json()).encode()) <= MAX_RESULT_BYTES:
                break
        return text
