"""Turns a server's reply into a case's result."""

import re
from typing import Any

from spyreform.evaluation import Grader, Mismatch
from spyreform_cli.api_client import ApiReply
from spyreform_cli.eval.local_check import LocalCheck
from spyreform_cli.eval.runs import CaseResult, Sending

_FENCED = re.compile(r"```[\w-]*[ \t]*\r?\n(.*)\n```", re.DOTALL)
_CUT_OFF = Mismatch("the answer is cut off", "a whole answer", "one that reached the token limit")
_WITHHELD = {
    "output_invalid": ("the answer is withheld", "a valid answer"),
    "output_truncated": (_CUT_OFF.summary, _CUT_OFF.expected),
}


def grade(reply: ApiReply, grader: Grader, check: LocalCheck, sending: Sending) -> CaseResult | None:
    """None if the reply holds nothing that the model wrote."""
    warnings = re.findall(r"[^\s,]+", reply.headers.get("X-Spyreform-Warnings", ""))
    mismatch: Mismatch | None
    if reply.status == 422 and (withheld := _WITHHELD.get(str(reply.error.get("code")))):
        text, mismatch = (
            _text(reply.error.get("output")),
            Mismatch(*withheld, _text(reply.error.get("message"))),
        )
    elif reply.status == 200 and (choice := _choice(reply)):
        text = _text(choice["message"].get("content") or choice["message"].get("refusal"))
        answer = _unwrapped(text) if sending is Sending.UNCONSTRAINED else text
        mismatch = _CUT_OFF if choice.get("finish_reason") == "length" else None
        if not mismatch and sending is not Sending.NAME:
            mismatch, warnings = check.run(answer)
        mismatch = mismatch or grader.mismatch(answer)
    else:
        return None
    attempts = reply.headers.get("X-Spyreform-Attempts", "")
    return CaseResult(
        name=grader.case.name,
        passed=mismatch is None,
        output=text,
        reason=mismatch and f"{mismatch.summary}; expected {mismatch.expected}; actual {mismatch.actual}",
        mismatch=mismatch,
        attempts=int(attempts) if re.fullmatch("[0-9]{1,3}", attempts) else 1,
        warnings=warnings,
    )


def _choice(reply: ApiReply) -> dict[str, Any] | None:
    match reply.body:
        case {"choices": [{"message": dict()} as choice, *_]}:
            return dict(choice)
    return None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _unwrapped(text: str) -> str:
    """Removes a code fence, as any client would. Otherwise unconstrained answers would fail unfairly."""
    fenced = _FENCED.fullmatch(text := text.strip())
    return fenced[1].strip() if fenced else text
