"""The flags of `check` and `serve` that stand for a deployment's settings."""

from typing import Annotated, NamedTuple

import typer

from spyreform.api.deployment import Backend, SpyreModelDeploymentSpec, StructuredOutputs, Whitespace
from spyreform.verdict import Policy

BackendFlag = Annotated[
    Backend | None,
    typer.Option(
        metavar="xgrammar|guidance", help="The grammar backend.", show_default="the deployment's, or xgrammar"
    ),
]
WhitespaceFlag = Annotated[
    Whitespace | None,
    typer.Option(
        case_sensitive=False, help="Whitespace in JSON.", show_default="the deployment's, or Compact"
    ),
]
DisableFallbackFlag = Annotated[
    bool, typer.Option("--disable-fallback", help="Reject what would be Partial.")
]


class Flags(NamedTuple):
    """A flag that is given overrides the deployment's manifest."""

    backend: Backend | None
    whitespace: Whitespace | None
    disable_fallback: bool

    def outputs(self, spec: SpyreModelDeploymentSpec | None) -> StructuredOutputs:
        given = {name: value for name, value in self._asdict().items() if value}
        return (spec.structured_outputs if spec else StructuredOutputs()).model_copy(update=given)

    def policy(self, spec: SpyreModelDeploymentSpec | None, namespace: str = "default") -> Policy:
        policy = Policy.from_spec(spec, namespace) if spec else Policy()
        return policy.model_copy(
            update={"disable_fallback": self.disable_fallback or policy.disable_fallback}
        )
