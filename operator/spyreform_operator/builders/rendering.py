"""Keeps a pod template until a field that shapes it changes, whatever a newer operator would render."""

import json
from functools import reduce
from typing import Any, Self

from pydantic import ValidationError

from spyreform.api.deployment import SpyreModelDeployment, SpyreModelDeploymentSpec
from spyreform.engine.profile import served_name
from spyreform.model import Model, digest
from spyreform_operator.builders.pod import containers_of, pod_template
from spyreform_operator.kube.resources import Object
from spyreform_operator.labels import RENDERING_ANNOTATION, TEMPLATE_ANNOTATION

SHAPING_FIELDS = (
    "model.name",
    "model.aliases",
    "model.source",
    "model.maxModelLen",
    "model.maxNumSeqs",
    "engine.image",
    "engine.versions",
    "engine.command",
    "engine.args",
    "engine.env",
    "spyre",
    "structuredOutputs.backend",
    "structuredOutputs.whitespace",
    "structuredOutputs.grammarCacheMegabytes",
    "structuredOutputs.reasoningParser",
    "structuredOutputs.enableInReasoning",
    "structuredOutputs.toolCallParser",
    "tenants.keysSecretName",
    "tenants.serviceAccounts",
    "rollout.drainSeconds",
    "sidecar.image",
    "podTemplate",
)


class FailedRollout(Model):
    spec_digest: str
    """Of the spec that is not tried again."""
    cause: str


class Rendering(Model):
    """Stored in the cluster, so that drift is corrected with the template that the pods really came from."""

    inputs: dict[str, str]
    """A digest of each shaping field that is not at its default."""
    template: Object
    proven: bool = False
    """Whether a pod of this template has been ready."""
    fallback: "Rendering | None" = None
    """While it is not proven, the last rendering that was."""
    failed: FailedRollout | None = None
    """The rollout that was undone by going back to this one."""

    @classmethod
    def fresh(cls, owner: SpyreModelDeployment, default_sidecar_image: str) -> Self:
        """Raises OverlayError if `spec.podTemplate` is refused."""
        template = pod_template(owner.metadata.name, owner.spec, default_sidecar_image)
        template["metadata"]["annotations"][TEMPLATE_ANNOTATION] = _digest(template)
        return cls(inputs=_inputs(owner.spec), template=template)

    @classmethod
    def stored(cls, holder: Object) -> Self | None:
        try:
            return cls.model_validate_json(holder["metadata"]["annotations"][RENDERING_ANNOTATION])
        except (KeyError, ValidationError):
            return None

    @property
    def template_digest(self) -> str:
        return str(self.template["metadata"]["annotations"][TEMPLATE_ANNOTATION])

    @property
    def last_proven(self) -> "Rendering | None":
        return self.model_copy(update={"failed": None}) if self.proven else self.fallback

    @property
    def served_name(self) -> str:
        return served_name(containers_of(self.template)["engine"]["args"])

    def fields_changed_by(self, spec: SpyreModelDeploymentSpec) -> list[str]:
        inputs = _inputs(spec)
        return [field for field in SHAPING_FIELDS if self.inputs.get(field) != inputs.get(field)]


def spec_digest(spec: SpyreModelDeploymentSpec) -> str:
    """Changes with any edit, but not when an autoscaler acts."""
    return _digest(spec.model_dump(mode="json", exclude={"replicas"}, exclude_defaults=True))


def _inputs(spec: SpyreModelDeploymentSpec) -> dict[str, str]:
    # Without defaults, so that a field added in a later release changes nothing for those who do not set it.
    given = spec.model_dump(mode="json", exclude_defaults=True)
    values = {
        field: reduce(lambda parent, name: parent.get(name, {}), field.split("."), given)
        for field in SHAPING_FIELDS
    }
    if spec.tenants.service_accounts:
        # The audience is in the catalog, and not in the pod.
        values["tenants.serviceAccounts"] = {"enabled": True}
    return {field: _digest(value) for field, value in values.items() if value != {}}


def _digest(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())
