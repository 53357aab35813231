"""The parts of a spec that must wait for new pods, since the catalog reaches the old pods at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from spyreform.api.deployment import SpyreModelDeploymentSpec
from spyreform.verdict import Policy
from spyreform_operator.builders.engine_id import engine_id
from spyreform_operator.builders.pod import engine_id_of, identifies_callers, takes_tokens
from spyreform_operator.builders.rendering import Rendering
from spyreform_operator.deployments.replicas import Replica

# What a verdict depends on, besides the sidecar's image.
VERDICT_FIELDS = {
    "engine.image",
    "engine.versions",
    "structuredOutputs.backend",
    "structuredOutputs.whitespace",
}


@dataclass(frozen=True)
class Transition:
    lacks_identity: bool = False
    """Some pod lets anyone in, which the spec does not allow. It must not get other tenants' schemas."""
    takes_tokens: bool = False
    """Some pod that runs, or that a rollback would restore, verifies service account tokens."""
    has_old_pods: bool = False
    """Some pod may give other verdicts than the pods of the current spec will."""
    engines: frozenset[str] = frozenset()
    """The ids of the engines that run, that the spec asks for, or that a rollback would restore."""

    @classmethod
    def of(
        cls, spec: SpyreModelDeploymentSpec, stored: Rendering | None, replicas: Sequence[Replica]
    ) -> Self:
        renderings = filter(None, [stored, stored and stored.fallback])
        pods = [replica.pod for replica in replicas] + [each.template for each in renderings]
        held_back = stored and VERDICT_FIELDS.intersection(stored.fields_changed_by(spec))
        rolling = stored and any(replica.template_digest != stored.template_digest for replica in replicas)
        identifies = spec.identifies_callers and all(map(identifies_callers, pods))
        return cls(
            lacks_identity=not spec.tenants.anonymous and not identifies,
            takes_tokens=any(map(takes_tokens, pods)),
            has_old_pods=bool(held_back or rolling or (stored and stored.fallback)),
            engines=frozenset(filter(None, [engine_id(spec), *map(engine_id_of, pods)])),
        )

    def policy(self, wanted: Policy, current: Policy) -> Policy:
        """A commit that turns fallback off with a new backend must not stop schemas on the old one."""
        if self.has_old_pods and not current.disable_fallback:
            return wanted.model_copy(update={"disable_fallback": False})
        return wanted
