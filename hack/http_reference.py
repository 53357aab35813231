"""The reference of the sidecar's HTTP API. The gateway has no framework, so this reads its source."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hack.machine import ROOT
from hack.markdown import table
from spyreform.report import ADMIN_PORT, API_PORT
from spyreform_sidecar.gateway.app import ROUTES
from spyreform_sidecar.gateway.context import Outcome

SIDECAR = ROOT / "sidecar/spyreform_sidecar"

PURPOSES = {
    "/v1/chat/completions": "OpenAI's Chat Completions",
    "/v1/completions": "OpenAI's Completions",
    "/v1/responses": "OpenAI's Responses",
    "/v1/messages": "Anthropic's Messages",
    "/tokenize": "vLLM's tokens for a prompt or a conversation",
    "/detokenize": "vLLM's text for some tokens",
    "/v1/messages/count_tokens": "Anthropic's count of a request's tokens",
    "GET /metrics": "The engine's load, for an [endpoint picker](../exposing.md#an-inferencepool)",
    "/v1/models": "The engine's models",
    "/v1/schemas": "The caller's schemas. Add `/{reference}` for one in full",
    "/livez": "The sidecar's liveness probe",
    "/engine-livez": "The engine's liveness probe: 503 once it hangs",
    "/readyz": "200 once the engine has passed its canary and is warm, and else 503 with the reason",
    "/status": "The pod's report to the operator",
    "/drain": "Waits up to `?seconds=` for requests to end. From loopback only",
    "/metrics": "The sidecar's [metrics](metrics.md)",
    "/metrics/engine": "vLLM's metrics",
    "x-request-id": "The request's id, also in the logs",
    "request-id": "The same, for Anthropic's clients",
    "x-spyreform-attempts": "How many answers the model wrote, if the request has a constraint",
    "x-ratelimit-limit-tokens": "The tenant's `maxTokensPerMinute`, if it has one",
    "x-ratelimit-remaining-tokens": "What is left of those tokens on this replica",
    "x-ratelimit-reset-tokens": "The time until all of them are back, such as `12s`",
    "x-should-retry": "`false` on a 409, which the official clients would otherwise send again",
    "x-spyreform-schema": "`namespace/name@revision` of the schema that was named",
    "x-spyreform-deprecated": "The schema's `spec.deprecated`, if it has one",
    "x-spyreform-warnings": "The [rules](../rules.md#when-a-rule-fails) that warn and have not passed",
}
# For the codes whose message is made elsewhere than their error.
MESSAGES = {
    "engine_refused": "The engine's own message.",
    "over_share": "The queue is full, or the request has waited too long, and its tenant is over its share.",
    "schema_rejected": "This deployment rejected the schema, or cannot serve it. The first error follows.",
    "output_invalid": "How the answer breaks the schema or its rules.",
    "output_truncated": "What cut the answer off, and what to change.",
}


class Error(NamedTuple):
    status: str
    code: str
    message: str
    extras: frozenset[str]


def http_reference() -> str:
    admin = _found(r'@\w+\.get\("(/[^"]+)"', "admin.py")
    headers = _found(
        r'"((?:x-)?request-id|x-should-retry|x-ratelimit-[a-z-]+|x-spyreform-[a-z-]+)"',
        "gateway/**/*.py",
    )
    blocks = [
        "# HTTP API reference",
        "[The HTTP API](../http.md) shows how to name a schema, and what the guard checks."
        " The sizes and counts that a request may have are in [Limits](limits.md).",
        f"## Routes on port {API_PORT}",
        table(
            ("Route", "Purpose"),
            [(f"`{method} {path}`", _purpose(f"{method} {path}", path)) for path, method in ROUTES.items()],
        ),
        f"## Routes on the admin port, {ADMIN_PORT}",
        table(("Route", "Purpose"), [(f"`GET {path}`", _purpose(path)) for path in admin]),
        "## Headers of an answer",
        table(("Header", "Value"), [(f"`{name.title()}`", _purpose(name)) for name in headers]),
        "## Errors",
        'Each is `{"type": "error", "error": {"message", "type", "param", "code"}}`.'
        " On Anthropic's routes, `type` is the one that Anthropic gives that status."
        " Codes are stable, and messages are not. The dots stand for what varies.",
        table(("Status", "Code", "Also has", "Messages"), _error_rows()),
    ]
    return "\n\n".join(blocks) + "\n"


def _found(pattern: str, *globs: str) -> list[str]:
    sources = [file.read_text() for glob in globs for file in sorted(SIDECAR.glob(glob))]
    return list(dict.fromkeys(re.findall(pattern, "\n".join(sources))))


def _purpose(*names: str) -> str:
    described = next(filter(None, map(PURPOSES.get, names)), None)
    return described or sys.exit(f"Describe {names[0]} in PURPOSES of hack/http_reference.py.")


def _error_rows() -> Iterator[tuple[str, str, str, str]]:
    by_code = defaultdict(list)
    # The errors of the sidecar's own requests reach no client.
    for file in sorted(set(SIDECAR.rglob("*.py")) - {SIDECAR / "gateway/local_exchange.py"}):
        for error in _errors(ast.parse(file.read_text())):
            by_code[error.status, error.code].append(error)
    for (status, code), errors in sorted(by_code.items()):
        extras = sorted({extra for error in errors for extra in error.extras})
        messages = dict.fromkeys(error.message for error in errors if error.message.strip("…. "))
        yield status, f"`{code}`", ", ".join(extras), "<br>".join(messages) or MESSAGES[code]


def _errors(module: ast.Module) -> Iterator[Error]:
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "ApiError":
            status, code, message = (_text(argument, module) for argument in call.args)
            extras = frozenset(
                "the header `Retry-After`" if keyword.arg == "retry_after" else f"`{keyword.arg}`"
                for keyword in call.keywords
                if keyword.arg not in (None, "param")
            )
            if code == "output_…":
                details = frozenset(["[`cause`, `output` and more](../http.md#the-output-guard)"])
                yield from (
                    Error(status, f"output_{each}", "", details)
                    for each in (Outcome.INVALID, Outcome.TRUNCATED)
                )
            else:
                yield Error(status if status.isdigit() else "4xx", code, message, extras)


def _text(node: ast.expr, module: ast.Module) -> str:
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.JoinedStr(parts):
            return "".join(_text(part, module) for part in parts)
        case ast.IfExp(orelse=usual) | ast.Call(func=ast.Attribute(value=usual, attr="strip")):
            return _text(usual, module)
        case ast.Name("message"):
            earlier = [
                each
                for each in ast.walk(module)
                if isinstance(each, ast.Assign)
                and ast.unparse(each.targets[0]) == "message"
                and each.lineno < node.lineno
            ]
            return _text(max(earlier, key=lambda each: each.lineno).value, module) if earlier else "…"
    return "…"
