"""Every refusal and failure, in OpenAI's envelope or Anthropic's, with a stable code."""

from typing import Any

from spyreform.findings import Finding, errors_among

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    502: "api_error",
    503: "overloaded_error",
}


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        retry_after: int | None = None,
        **details: Any,
    ) -> None:
        """The message and the details may quote the caller or the model, so neither is ever logged."""
        super().__init__(code)
        self.status = status
        self.code = code
        self.message = message
        self.param = param
        self.retry_after = retry_after
        self.details = details

    def envelope(self) -> dict[str, Any]:
        error = {
            "message": self.message,
            "type": "invalid_request_error" if self.status < 500 else "server_error",
            "param": self.param,
            "code": self.code,
        }
        # The outer `type` is what Anthropic's clients and the Responses stream look for.
        return {"type": "error", "error": error | self.details}

    def anthropic_envelope(self) -> dict[str, Any]:
        envelope = self.envelope()
        envelope["error"]["type"] = _ANTHROPIC_TYPES.get(self.status, "invalid_request_error")
        return envelope


def invalid_field(param: str, expected: str) -> ApiError:
    return ApiError(400, "invalid_request", f"`{param}` must be {expected}.", param=param)


def unsupported(param: str, reason: str) -> ApiError:
    return ApiError(400, "unsupported_parameter", f"`{param}` is refused. {reason}", param=param)


def body_too_large(limit: str) -> ApiError:
    return ApiError(413, "request_too_large", f"The body has more than {limit}.")


def conflict(first: str, second: str) -> ApiError:
    message = f"`{first}` and `{second}` ask for different constraints. Send only one of them."
    return ApiError(400, "conflicting_constraints", message, param=second)


def schema_rejected(summary: str, findings: list[Finding], param: str | None = None) -> ApiError:
    errors = errors_among(findings)
    message = f"{summary} {errors[0] if errors else ''}".strip()
    return ApiError(
        400, "schema_rejected", message, param=param, findings=[each.to_wire() for each in errors]
    )


def engine_failed(what: str) -> ApiError:
    return ApiError(502, "engine_failed", f"The engine {what}. Send the request again.")


def engine_error(error: dict[str, Any]) -> ApiError:
    """vLLM has sent 200 by the time it looks at a streamed request, so the real status is in the error."""
    status = error.get("code")
    if isinstance(status, int) and 400 <= status < 500:
        return ApiError(status, "engine_refused", str(error.get("message")), param=error.get("param"))
    return ApiError(502, "engine_failed", str(error.get("message")))
