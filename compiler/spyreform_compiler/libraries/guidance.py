"""llguidance, called as vLLM calls it."""

import json
from typing import Any

import llguidance

from spyreform_compiler.libraries.base import END, VOCABULARY, GrammarSpec, MatcherError, bits_of


class _ByteTokenizer:
    """A vocabulary of bytes, with the interface that llguidance wraps."""

    eos_token_id = END
    bos_token_id = None
    tokens = VOCABULARY
    special_token_ids = [END]

    def __call__(self, text: bytes) -> list[int]:
        return list(text)


class Guidance:
    time_limited_kinds: tuple[str, ...] = ()

    def __init__(self, *, compact: bool) -> None:
        self._compact = compact
        self._tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(_ByteTokenizer()), slices=[])

    def precheck(self, spec: GrammarSpec) -> GrammarSpec:
        if error := llguidance.LLMatcher.validate_grammar(_grammar(spec, compact=False)):
            raise ValueError(error)
        return spec

    def compile(self, spec: GrammarSpec) -> "_GuidanceMatcher":
        grammar = _grammar(spec, compact=self._compact)
        matcher = llguidance.LLMatcher(self._tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return _GuidanceMatcher(matcher)


class _GuidanceMatcher:
    cached_bytes = 0

    def __init__(self, start: llguidance.LLMatcher) -> None:
        self._start = start
        self.reset()

    def reset(self) -> None:
        # A matcher that has met a wrong token stays in error, even after its own reset.
        self._matcher = self._start.deep_copy()

    def allowed(self) -> int:
        mask = self._matcher.compute_bitmask()
        if self._matcher.is_error():
            raise MatcherError(self._matcher.get_error().partition("\n")[0])
        return bits_of(mask)

    def feed(self, data: bytes | bytearray) -> bool:
        return self._matcher.try_consume_tokens(list(data)) == len(data)

    def skip_forced(self) -> bytes:
        forced = self._matcher.compute_ff_bytes()
        return forced[: self._matcher.try_consume_tokens(list(forced))] if forced else b""


def _grammar(spec: GrammarSpec, *, compact: bool) -> str:
    def from_schema(schema: Any) -> str:
        return llguidance.LLMatcher.grammar_from_json_schema(
            schema, defaults={"whitespace_flexible": not compact}
        )

    kind, text = spec
    if kind == "json":
        return from_schema(text)
    if kind != "structural_tag":
        return llguidance.grammar_from(kind, text)  # type: ignore[arg-type]
    tag = json.loads(text)
    triggers, parts = tag["triggers"], []
    for part in tag["structures"]:
        trigger = next((trigger for trigger in triggers if part["begin"].startswith(trigger)), None)
        if trigger is None:
            raise ValueError(f"No trigger is a prefix of {part['begin']}")
        grammar = from_schema(part["schema"])
        parts.append(
            llguidance.StructTag(trigger=trigger, begin=part["begin"], grammar=grammar, end=part["end"])
        )
    if not parts:
        raise ValueError("The tag has no structures.")
    # Bytes have no special tokens, so a trigger such as <tool_call> is spelt out.
    return llguidance.StructTag.to_grammar(parts, assume_special=False)
