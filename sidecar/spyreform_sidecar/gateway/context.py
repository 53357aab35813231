"""What the stages of one request hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from spyreform.api.schema import Generation
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.base import Answer, Dialect, Transcript
from spyreform_sidecar.gateway.dialects.calls import CallFormat
from spyreform_sidecar.gateway.exchange import Exchange
from spyreform_sidecar.gateway.memory import Reservation
from spyreform_sidecar.gateway.output import Check, RuleResult
from spyreform_sidecar.schema_table import TableEntry

# Stand-ins for a schema's name. They are in brackets, which no resource's name can have.
PLAIN = "(none)"
INLINE = "(inline)"
UNKNOWN = "(unknown)"


class Outcome(StrEnum):
    VALID = "valid"
    RETRIED = "retried"
    """Valid at a later attempt."""
    TRUNCATED = "truncated"
    INVALID = "invalid"
    TOOL_CALL = "tool_call"
    UNCHECKED = "unchecked"
    REFUSED = "refused"
    ERROR = "error"
    CANCELLED = "cancelled"


@dataclass(slots=True, eq=False)
class RequestContext:
    """One request, and what becomes known about it for metrics and the log."""

    exchange: Exchange
    request_memory: Reservation
    answer_memory: Reservation
    authenticated: bool = False
    tenant: str = ""
    """Whose key it has. Without keys, the namespace of the schema that it names."""
    schema: str = UNKNOWN
    """With its namespace, if that is not the tenant's."""
    candidate: TableEntry | None = None
    """For one of a schema's cases: the version that is on trial, in place of what the name serves."""
    deprecated: bool = False
    slots: int = 0
    """What it holds of its tenant's `maxConcurrentRequests`."""
    token_budget: int = 0
    """Its tenant's `maxTokensPerMinute`, if it has one."""
    prompt_estimate: int = 0
    """What that budget is charged for the prompt of an attempt that is cut short, and so has no count."""
    attempts: int = 0
    """That the engine has taken."""
    queue_seconds: float = 0
    outcome: Outcome = Outcome.ERROR
    error_code: str | None = None
    causes: list[str] = field(default_factory=list)
    """Of each attempt that failed."""
    rule_results: list[RuleResult] = field(default_factory=list)
    """Of every attempt."""
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def belongs_to(self, tenant: str) -> None:
        self.tenant = self.request_memory.tenant = self.answer_memory.tenant = tenant


@dataclass(slots=True)
class Request:
    """From `read` to `plan`, which edits the body."""

    body: Json
    raw: bytes
    edited: bool = False
    """Until it is, the engine gets the client's own bytes."""


@dataclass(slots=True)
class Plan:
    """From `plan` to the later stages. It keeps bytes, since a parsed body takes many times the memory."""

    dialect: Dialect
    payload: bytes = b""
    schema: str | None = None
    """The `namespace/name` of the one that it names."""
    inline_grammars: dict[str, int] = field(default_factory=dict)
    """The constraints that are not registered, each with its size in the engine's cache, or 0 if unknown."""
    part_costs: dict[str, tuple[float, int]] = field(default_factory=dict)
    """What each analysed constraint takes to compile, in seconds and bytes, by its text."""
    checks: Sequence[Check] = ()
    """For the answer's text."""
    tool_checks: dict[str, Sequence[Check]] = field(default_factory=dict)
    """The tools that may be called, each with the checks for its arguments if it is forced or strict."""
    calls: CallFormat | None = None
    """Set if the engine is told of no tool choice, and any calls are in the answer's text."""
    renders: bool = False
    """A check restates the answer, so none of a stream's text may go out before it."""
    guarded: bool = False
    """Whether there is any check."""
    must_call: bool = False
    priority: int = 0
    """Among its tenant's own requests."""
    token_limit: int | None = None
    max_attempts: int = Generation().max_attempts
    retry_token_limit: int | None = None
    """Of further attempts, unless the client has set its own."""
    hides_stop_strings: bool = False
    """The request has some, and the engine will not say whether one ended the answer."""
    hides_usage: bool = False
    """The stream's usage is for us: the client did not ask for it."""


@dataclass(slots=True)
class UnsentEvents:
    """What a stream holds back for the checks."""

    transcript: Transcript
    events: list[bytes]
    rest: bytes = b""
    """What came after the last whole event."""


@dataclass(slots=True)
class Reply:
    """From one attempt to `check` and `present`."""

    answers: list[Answer]
    usage: Json | None
    body: bytes = b""
    stream: UnsentEvents | None = None
    """In place of a body."""
