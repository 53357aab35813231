"""What a request's answer has to follow, whether the request names that or spells it out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.verdict import EngineConstraint
from spyreform.xml_mapping import NotXmlError, require_xml_can_carry
from spyreform_sidecar.gateway.check.rendering import RenderFormat, RenderingCheck
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.output import Check
from spyreform_sidecar.gateway.plan.constraints import RENDER


@dataclass(frozen=True)
class AnswerFormat:
    constraint: Constraint
    engine: EngineConstraint
    checks: Sequence[Check]
    name: str | None = None
    """Of a registered schema, without its namespace."""

    @cached_property
    def root(self) -> dict[str, Any]:
        """Of a JSON Schema, as far as it tells an object's fields. Empty for any other constraint."""
        schema = json.loads(self.constraint.text) if self.constraint.kind is Kind.JSON else None
        if not isinstance(schema, dict):
            return {}
        fields = schema.get("properties")
        return {"type": schema.get("type"), "properties": set(fields) if isinstance(fields, dict) else set()}

    @property
    def may_be_object(self) -> bool:
        return bool(self.root) and "object" in (self.root["type"] or "object")

    def rendered(self, rendering: RenderFormat) -> "AnswerFormat":
        """Raises ApiError."""
        if self.constraint.kind is not Kind.JSON:
            raise cannot_render(f"the answer to a {self.constraint.kind} is not JSON")
        if rendering is RenderFormat.XML and self._not_for_xml:
            raise cannot_render(self._not_for_xml)
        return replace(self, checks=(*self.checks, RenderingCheck(rendering)))

    @cached_property
    def _not_for_xml(self) -> str | None:
        try:
            require_xml_can_carry(json.loads(self.constraint.text))
        except NotXmlError as error:
            return str(error)
        except RecursionError:
            return "the schema is nested too deeply"
        return None


def cannot_render(reason: str) -> ApiError:
    return ApiError(400, "cannot_render", f"The answer cannot be rendered: {reason}.", param=RENDER)
