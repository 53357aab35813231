"""The parts that both kinds share with the rest of Kubernetes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from spyreform.model import Model

GROUP = "spyreform.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"


def rules(*checks: tuple[str, str]) -> dict[str, Any]:
    """CEL rules for the API server, each with the message that it refuses with."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def validated_by(*checks: tuple[str, str]) -> ConfigDict:
    return ConfigDict(json_schema_extra=rules(*checks))


def keyed_by(field: str) -> dict[str, Any]:
    """Marks a list whose items the API server tells apart by this field."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [field]}


FreeForm = Annotated[dict[str, Any], Field(json_schema_extra={"x-kubernetes-preserve-unknown-fields": True})]
Name = Annotated[str, Field(min_length=1, max_length=253)]


class ObjectMeta(Model):
    name: str
    namespace: str = "default"
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] = {}

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Condition(Model):
    """One aspect of the resource's state."""

    type: str
    """Ready, Reconciling and Stalled follow kstatus; the others are advice."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """A stable name for the cause."""
    message: str
    """The cause and the next step."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: str = Field(json_schema_extra={"format": "date-time"})
    """When the status last changed."""


class Status(Model):
    # Without the -1, kstatus takes an object that no operator has seen for a healthy one.
    observed_generation: int = -1
    """The generation of the spec that this status describes, or -1 before the operator has seen it."""
    conditions: list[Condition] = Field(default=[], json_schema_extra=keyed_by("type"))
    """The resource's state, for people and for GitOps tools."""

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type), None)


class LabelRequirement(Model):
    """A test of one label."""

    model_config = validated_by(
        (
            "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
            "In and NotIn need values; Exists and DoesNotExist take none",
        )
    )

    key: str
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to the values."""
    values: list[str] = []
    """The values, for In and NotIn."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        return (self.key in labels) == (self.operator == "Exists")


class LabelSelector(Model):
    """Selects what meets every requirement. An empty selector selects everything."""

    match_labels: dict[str, str] = {}
    """Labels that must have exactly these values."""
    match_expressions: list[LabelRequirement] = Field(default=[], max_length=64)
    """Further requirements."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.matches(labels) for requirement in self.match_expressions
        )
