"""Takes a constraint through the engine's steps, then explores the grammar that comes out."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

from spyreform_compiler.child import Payload
from spyreform_compiler.engine_flags import parse_engine_flags
from spyreform_compiler.libraries import DISTRIBUTIONS, load_library
from spyreform_compiler.libraries.base import GrammarSpec, Matcher, MatcherError, refuse_blank
from spyreform_compiler.shapes import unsupported_shape
from spyreform_compiler.vllm_backend import VllmBackend, cached_bytes
from spyreform_compiler.walks import accepts, random_outputs

# vLLM gives some compiles five seconds of wall time, and the Spyre plugin dies when one runs over.
# A busy engine is several times slower than this process, so only a fraction of that time is safe to use.
SAFE_SHARE_OF_ENGINE_LIMIT = 0.2


@dataclass(frozen=True)
class CompilerSettings:
    backend: str
    whitespace: str
    engine_args: tuple[str, ...]


class Toolchain:
    def __init__(self, settings: CompilerSettings) -> None:
        """Raises an exception whose message says what could not be loaded."""
        compact = settings.whitespace == "Compact"
        try:
            self._library = load_library(settings.backend, compact=compact)
        except Exception as error:
            raise RuntimeError(f"The {settings.backend} backend cannot be loaded: {error}") from error
        flags = parse_engine_flags(settings.engine_args)
        self.uses_vllm = bool(flags.model or find_spec("vllm"))
        self._vllm = VllmBackend(settings.backend, compact=compact, flags=flags) if self.uses_vllm else None
        self.shape_problem = unsupported_shape(flags)
        self._engine_limit = float(os.environ.get("VLLM_REGEX_COMPILATION_TIMEOUT_S", "5"))

    def compile(self, request: Payload) -> Iterator[Payload]:
        """Yields the outcome of compiling, then what the grammar allows."""
        spec = GrammarSpec(request["kind"], request["text"])
        try:
            spec = self._precheck(spec)
        except Exception as error:
            yield _failure("refused", error)
            return

        started, cpu_started = time.monotonic(), time.process_time()
        try:
            if self._vllm:
                grammar = self._vllm.compile(spec)
                size = cached_bytes(grammar)
            else:
                matcher = self._library.compile(spec)
                size = matcher.cached_bytes
        except Exception as error:
            yield _failure("failed", error)
            return
        seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
        limited = self._engine_limit > 0 and spec.kind in self._library.time_limited_kinds
        if limited and cpu_seconds > self._engine_limit * SAFE_SHARE_OF_ENGINE_LIMIT:
            yield {"outcome": "near_engine_limit"}
            return
        yield {"outcome": "compiled", "seconds": seconds, "cpuSeconds": cpu_seconds, "grammarBytes": size}

        try:
            # Exploring is always done in bytes, so that a pod and a laptop find the same things.
            if self._vllm:
                matcher = self._library.compile(spec)
            found = _explore(matcher, request)
            if self._vllm and self._vllm.has_model_tokens and found["samples"]:
                found |= self._vllm.mask_seconds(grammar, found["samples"])
            yield found
        except MatcherError as error:
            yield _failure("stuck", error)
        except Exception as error:
            yield _failure("failed", error)

    def keep(self, text: str) -> None:
        """Compiles a grammar in this process, so that every later child finds its rules in the cache."""
        if self._vllm and self._vllm.has_model_tokens:
            self._vllm.compile(GrammarSpec("grammar", text))

    def probe(self, request: Payload) -> Payload:
        """What a constraint allows, without the cost of the real tokenizer."""
        try:
            matcher = self._library.compile(self._precheck(GrammarSpec(request["kind"], request["text"])))
            return {"outcome": "compiled", **_explore(matcher, request)}
        except Exception as error:
            return _failure("refused", error)

    def _precheck(self, spec: GrammarSpec) -> GrammarSpec:
        refuse_blank(spec)  # vLLM 0.24 lets a NUL through to the backend.
        return (self._vllm or self._library).precheck(spec)


def _explore(matcher: Matcher, request: Payload) -> Payload:
    # Walks go first: a text that llguidance gives up on spoils the grammar for whatever follows.
    samples = random_outputs(matcher, request["walks"])
    return {"samples": samples, "accepts": [accepts(matcher, text) for text in request["texts"]]}


def installed_versions(backend: str) -> dict[str, str | None]:
    return {
        "vllm": _version("vllm"),
        "plugin": _version("sendnn-inference") or _version("vllm-spyre"),
        "backend": _version(DISTRIBUTIONS[backend]),
    }


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


_NOISE = re.compile(
    r"\[\d\d:\d\d:\d\d\] \S+:\d+: |Check failed: .*? is false: |^Grammar error: | at 0x[0-9a-f]+"
)


def _failure(outcome: str, error: BaseException) -> Payload:
    # vLLM wraps the library's explanation in words such as "Invalid grammar specification."
    while error.__cause__ is not None:
        error = error.__cause__
    message = _NOISE.sub("", str(error)).strip() or type(error).__name__
    if isinstance(error, MemoryError) or "bad_alloc" in message:
        return {"outcome": "crashed"}
    if message.startswith("Regex compilation timed out"):
        return {"outcome": "near_engine_limit"}
    return {"outcome": outcome, "message": message[:2000].encode(errors="replace").decode()}
