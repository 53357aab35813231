"""Which backend and policy `check` uses for a schema."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from spyreform.api.deployment import Backend, SpyreModelDeployment, SpyreModelDeploymentSpec, Whitespace
from spyreform.api.meta import ObjectMeta
from spyreform.verdict import Policy
from spyreform_cli.flags import Flags


class CheckSettings(NamedTuple):
    backend: Backend
    whitespace: Whitespace
    policy: Policy

    @classmethod
    def of(cls, spec: SpyreModelDeploymentSpec | None, flags: Flags) -> Self:
        outputs, policy = flags.outputs(spec), flags.policy(spec)
        return cls(outputs.backend, outputs.whitespace, policy.model_copy(update={"reject_mistakes": True}))


def settings_for(
    schema: ObjectMeta, deployments: Sequence[SpyreModelDeployment], flags: Flags
) -> list[CheckSettings]:
    """The settings of the deployments that select the schema.

    If none does, all of them count, because a manifest often gets its namespace only when it is applied.
    """
    selecting = [each for each in deployments if _may_select(each, schema)]
    settings = dict.fromkeys(CheckSettings.of(each.spec, flags) for each in selecting or deployments)
    return list(settings) or [CheckSettings.of(None, flags)]


def _may_select(deployment: SpyreModelDeployment, schema: ObjectMeta) -> bool:
    """Only a cluster knows the labels of a namespace, so a namespaceSelector is taken to match."""
    selection = deployment.spec.schemas
    reaches = deployment.metadata.namespace == schema.namespace or selection.namespace_selector is not None
    return reaches and selection.selector.matches(schema.labels)
