"""The verdict on a schema, and the policy under which it is given."""

import json
from typing import Any, Self

from spyreform.api.deployment import InlineSchemas, SpyreModelDeploymentSpec, TenantOverride, Tenants
from spyreform.api.schema import Enforcement
from spyreform.constraint import Kind
from spyreform.findings import Finding
from spyreform.model import Model


class Policy(Model):
    """The settings of a deployment that change without a restart."""

    disable_fallback: bool = False
    compile_budget_seconds: int = 30
    inline_schemas: InlineSchemas = InlineSchemas.CHECK
    namespace: str = "default"
    """The deployment's own, whose schemas every tenant may call."""
    max_concurrent_requests: int | None = Tenants().max_concurrent_requests
    max_compile_seconds: int | None = Tenants().max_compile_seconds
    """Both are null in a catalog that was written before they had defaults."""
    max_queue_seconds: int = Tenants().max_queue_seconds
    max_tokens_per_minute: int | None = None
    overrides: tuple[TenantOverride, ...] = ()
    grammar_cache_megabytes: int = 2048
    reject_mistakes: bool = False
    """Not a setting: on for a revision that is being registered, and off for one that callers rely on."""
    reject_slow_masks: bool = True
    """Not a setting: off only for a revision that callers rely on."""
    engine_kind: Kind | None = None
    """Not a setting: the form that a tool's schema is needed in, `json` or `grammar`."""

    @classmethod
    def from_spec(cls, spec: SpyreModelDeploymentSpec, namespace: str = "default") -> Self:
        return cls(
            disable_fallback=spec.fallback_disabled,
            compile_budget_seconds=spec.structured_outputs.compile_budget_seconds,
            inline_schemas=spec.structured_outputs.inline_schemas,
            namespace=namespace,
            max_concurrent_requests=spec.tenants.max_concurrent_requests,
            max_compile_seconds=spec.tenants.max_compile_seconds,
            max_queue_seconds=spec.tenants.max_queue_seconds,
            max_tokens_per_minute=spec.tenants.max_tokens_per_minute,
            overrides=tuple(spec.tenants.overrides),
            grammar_cache_megabytes=spec.structured_outputs.grammar_cache_megabytes,
        )

    @property
    def grammar_cache_bytes(self) -> int:
        """The room for whole grammars: xgrammar keeps a third of its cache for their parts."""
        return self.grammar_cache_megabytes * 2**20 * 2 // 3


class EngineConstraint(Model):
    """What the engine is sent. Its grammar cache is keyed on this text, so warm-ups and requests share it."""

    kind: Kind
    text: str

    def structured_outputs(self) -> dict[str, Any]:
        """The request field. A schema goes as a string, which vLLM uses untouched."""
        return {str(self.kind): json.loads(self.text) if self.kind is Kind.CHOICE else self.text}


class Verdict(Model):
    """Whether one build of a backend can serve a schema."""

    engine: EngineConstraint | None = None
    """None if the schema is rejected."""
    enforcement: Enforcement | None = None
    findings: list[Finding] = []
    compile_seconds: float = 0.0
    grammar_bytes: int = 0
    """What the compiled grammar takes in the engine's cache, by the backend's count. 0 if it has no cache."""

    @property
    def accepted(self) -> bool:
        return self.engine is not None
