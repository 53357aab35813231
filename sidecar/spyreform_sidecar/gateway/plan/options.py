"""Reads a request's options, and refuses those that would harm other callers or defeat its constraint."""

from spyreform.constraint import Kind
from spyreform_sidecar.gateway.bodies import Json, whole_number
from spyreform_sidecar.gateway.context import Request
from spyreform_sidecar.gateway.dialects.base import Dialect, Tool
from spyreform_sidecar.gateway.errors import invalid_field, unsupported

LAST_PRIORITY = 2**31 - 1
LEAST_TOP_P = 1e-6
"""The likeliest token always has more than this, in any vocabulary of under a million."""

_DEFEAT_ANY_CONSTRAINT = {
    "echo": "It puts the prompt into a constrained answer.",
    "use_beam_search": "Beam search ignores constraints.",
    "ignore_eos": "The model would write on past the end of a constrained answer.",
}
_STOPS = ("stop", "stop_sequences")


def normalize(request: Request, dialect: Dialect) -> None:
    """Rewrites what the APIs allow and vLLM refuses."""
    body = request.body
    request.edited |= dialect.normalize(body)
    if body.get("top_p") == 0:  # It means the likeliest token alone.
        body["top_p"], request.edited = LEAST_TOP_P, True
    if body.get("tools") == []:
        del body["tools"]
        if not _requires_a_call(body):
            body.pop("tool_choice", None)
        request.edited = True


def take_priority(request: Request) -> int:
    """It is for our queue. The engine's would put it before other tenants' requests."""
    if request.body.get("priority") is None:
        return 0
    priority = whole_number(request.body, "priority")
    del request.body["priority"]
    request.edited = True
    return min(max(-LAST_PRIORITY, priority), LAST_PRIORITY)


def _requires_a_call(body: Json) -> bool:
    match body.get("tool_choice"):
        case None | "none" | "auto" | {"type": "none" | "auto"}:
            return False
    return True


def may_call(body: Json) -> bool:
    match body.get("tool_choice"):
        case "none" | {"type": "none"}:
            return False
    return bool(body.get("tools"))


def forced_tools(dialect: Dialect, body: Json, *, by_name: bool) -> list[Tool]:
    if by_name and body.get("tool_choice") == "required" and not body.get("tools"):
        del body["tool_choice"]  # LlamaIndex sends this, and then reads the answer from the text.
    if not _requires_a_call(body):
        return []
    if not (forced := dialect.forced_tools(body)):
        raise invalid_field(
            "tool_choice", "a choice among the functions in `tools`, on a route that has them"
        )
    return forced


def has_stop_strings(body: Json) -> bool:
    return any(map(body.get, _STOPS))


def refuse_what_harms_others(body: Json, *, constrained: bool) -> None:
    # The Spyre plugin never clears them from its prefill batch. Banning `{` would end all JSON answers.
    if body.get("bad_words"):
        raise unsupported("bad_words", "The engine would go on applying it to other callers.")
    if body.get("background"):
        raise unsupported("background", "The answer would escape the guard and the tenant's limits.")
    # Only the engine knows its vocabulary's size, and it does not check these ids against it.
    if body.get("stop_token_ids") and (constrained or body.get("tools") or body.get("min_tokens")):
        reason = "With a constraint, tools or `min_tokens`, an unknown id would kill the engine. Use `stop`."
        raise unsupported("stop_token_ids", reason)


def refuse_what_defeats(kind: Kind, dialect: Dialect, body: Json) -> None:
    for param, reason in _DEFEAT_ANY_CONSTRAINT.items():
        if body.get(param):
            raise unsupported(param, reason)
    # No validator reads a grammar, and only JSON shows by itself that it was cut short.
    if kind is Kind.GRAMMAR or (kind is not Kind.JSON and not dialect.reports_stop_strings):
        for param in (*_STOPS, "include_stop_str_in_output"):
            if body.get(param):
                raise unsupported(param, f"It could end an answer to this {kind} unnoticed.")
