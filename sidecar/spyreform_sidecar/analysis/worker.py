"""The process that `AnalyzerPool` hands its work to: verdicts, and whether a grammar accepts a text."""

import json
import socket
import traceback
from collections.abc import Sequence
from functools import cache
from typing import Any

from spyreform.analysis.compiler import CompileRequest, CompileResult
from spyreform.analysis.probes import ProbesFailed
from spyreform.analysis.verdicts import Analyzer
from spyreform.api.deployment import Backend, Whitespace
from spyreform.constraint import Constraint
from spyreform.definition import Definition
from spyreform.findings import FindingCode, error
from spyreform.verdict import Policy, Verdict
from spyreform_runtime.worker import serve

COMPILER_TIMEOUT_SECONDS = 180
"""How long a compiler may stay silent beyond the budgets that it enforces itself."""


class NoCompiler(Exception):
    """The pool raises it again as CompilerUnavailable."""


class SocketCompiler:
    def __init__(self, path: str) -> None:
        self._path = path

    def build(self) -> dict[str, Any]:
        return self._ask({"op": "build"})

    def compile(self, request: CompileRequest, budget_seconds: int) -> CompileResult:
        message = {"op": "compile", "budgetSeconds": budget_seconds, **request.model_dump()}
        return CompileResult.model_validate(self._ask(message, seconds=2 * budget_seconds))

    def probe(self, requests: Sequence[CompileRequest], budget_seconds: int) -> list[CompileResult]:
        probes = [request.model_dump(exclude={"shared"}) for request in requests]
        answer = self._ask({"op": "probe", "budgetSeconds": budget_seconds, "probes": probes}, budget_seconds)
        # If the child died, what ended it is the result of every probe.
        return list(map(CompileResult.model_validate, answer.get("trials", [answer] * len(requests))))

    def _ask(self, request: dict[str, Any], seconds: int = 0) -> dict[str, Any]:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(seconds + COMPILER_TIMEOUT_SECONDS)
                connection.connect(self._path)
                connection.sendall(json.dumps(request).encode() + b"\n")
                with connection.makefile("rb") as stream:
                    answer: dict[str, Any] = json.loads(stream.readline())
        except (OSError, ValueError) as failure:
            raise NoCompiler("The compiler is not answering.") from failure
        if answer.get("problem"):
            raise NoCompiler(answer["problem"])
        return answer


@cache
def _analyzer(socket_path: str, build: str) -> Analyzer:
    """Probes hold for one build, and a compiler may come back as another."""
    found = json.loads(build)
    return Analyzer(SocketCompiler(socket_path), Backend(found["backend"]), Whitespace(found["whitespace"]))


def _verdict(analyzer: Analyzer, request: dict[str, Any]) -> Verdict:
    try:
        return analyzer.verdict(
            Definition.model_validate(request["definition"]), Policy.model_validate(request["policy"])
        )
    except (NoCompiler, MemoryError):
        raise
    except Exception as failure:
        traceback.print_exc()
        finding = error(
            FindingCode.INTERNAL_ERROR,
            f"Spyreform failed to analyse the constraint ({type(failure).__name__}).",
            "Please report this as a bug, with the constraint.",
        )
        return Verdict(findings=[finding])


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        analyzer = _analyzer(request["socket"], json.dumps(SocketCompiler(request["socket"]).build()))
        if "definition" in request:
            return {"verdict": _verdict(analyzer, request).model_dump()}
        grammar = Constraint.model_validate(request["constraint"])
        return {"accepted": analyzer.accepts(grammar, request["text"], request["budget"])}
    except (NoCompiler, ProbesFailed) as failure:
        return {"unavailable": str(failure)}


if __name__ == "__main__":
    serve(answer)
