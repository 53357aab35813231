"""The request that a case is sent in."""

import re
from dataclasses import dataclass, replace
from typing import Any

from spyreform.api.schema import Case
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.documents import strict_json
from spyreform.evaluation import messages_of
from spyreform_cli.eval.runs import Sending
from spyreform_sidecar.gateway.dialects.choices import Chat
from spyreform_sidecar.gateway.plan.names import describe_in_prompt


@dataclass(frozen=True)
class RequestTemplate:
    """What the requests of one pass over a schema's cases share."""

    model: str
    definition: Definition
    name: str
    sending: Sending
    max_tokens: int | None

    @property
    def variant(self) -> tuple[Sending, bool]:
        """How the constraint is sent, and whether the prompt describes it."""
        return self.sending, self.definition.generation.describe_in_prompt

    def with_describe_in_prompt(self, is_described: bool) -> "RequestTemplate":
        generation = self.definition.generation.model_copy(update={"describe_in_prompt": is_described})
        return replace(self, definition=self.definition.model_copy(update={"generation": generation}))

    def body(self, case: Case) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": messages_of(case), "temperature": 0}
        if limit := self.max_tokens or self._last_limit():
            body["max_tokens"] = limit
        if self.sending is Sending.NAME:
            return body | {"structured_outputs": {"name": self.name}}
        describe_in_prompt(self.definition, Chat(), body)
        if self.sending is Sending.INLINE:
            body |= _inline(self.definition.constraint, self.name)
        return body

    def _last_limit(self) -> int | None:
        """The token limit of a deployment's last attempt. For a request by name, the deployment sets it."""
        generation = self.definition.generation
        if self.sending is Sending.NAME:
            return None
        return (generation.max_attempts > 1 and generation.retry_max_tokens) or generation.max_tokens


def _inline(constraint: Constraint, name: str) -> dict[str, Any]:
    """OpenAI's field for a JSON Schema. The other kinds have only vLLM's."""
    if constraint.kind is Kind.JSON:
        described = {"name": re.sub(r"[^\w-]", "-", name)[:64], "schema": strict_json.parse(constraint.text)}
        return {"response_format": {"type": "json_schema", "json_schema": described}}
    value = strict_json.parse(constraint.text) if constraint.kind is Kind.CHOICE else constraint.text
    return {"structured_outputs": {constraint.kind.value: value}}
