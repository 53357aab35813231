"""xgrammar, called as vLLM calls it."""

import json
from typing import Any

import xgrammar

from spyreform_compiler.libraries.base import END, VOCABULARY, GrammarSpec, bits_of
from spyreform_compiler.libraries.lark import is_lark, lark_to_ebnf

_ADMITTED_FORMATS = [
    *("date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"),
    *("uri", "uri-reference", "uri-template", "json-pointer", "relative-json-pointer"),
]
_REFUSED_KEYWORDS = {
    "integer": {"multipleOf"},
    "number": {"multipleOf"},
    "array": {"uniqueItems", "contains", "minContains", "maxContains"},
    "object": {"patternProperties", "propertyNames"},
}


class Xgrammar:
    time_limited_kinds: tuple[str, ...] = ("regex",)

    def __init__(self, *, compact: bool) -> None:
        self._compact = compact
        tokens = xgrammar.TokenizerInfo(VOCABULARY, stop_token_ids=[END])
        self._compiler = xgrammar.GrammarCompiler(tokens, max_threads=1, cache_enabled=False)
        self._mask = xgrammar.allocate_token_bitmask(1, END + 1)

    def precheck(self, spec: GrammarSpec) -> GrammarSpec:
        kind, text = spec
        if kind == "json":
            schema = json.loads(text)
            if _has_refused_feature(schema):
                raise ValueError("The provided JSON schema contains features not supported by xgrammar.")
            xgrammar.Grammar.from_json_schema(schema)
        elif kind == "regex":
            xgrammar.Grammar.from_regex(text)
        elif kind == "structural_tag":
            xgrammar.Grammar.from_structural_tag(*_tag_arguments(text))
        else:
            if kind == "choice":
                quoted = (choice.replace("\\", "\\\\").replace('"', '\\"') for choice in json.loads(text))
                text = "root ::= " + " | ".join(f'"{choice}"' for choice in quoted)
            elif is_lark(text):
                text = lark_to_ebnf(text)
            xgrammar.Grammar.from_ebnf(text)
            return GrammarSpec("grammar", text)
        return spec

    def compile(self, spec: GrammarSpec) -> "_XgrammarMatcher":
        kind, text = spec
        if kind == "json":
            grammar = self._compiler.compile_json_schema(text, any_whitespace=not self._compact)
        elif kind == "regex":
            grammar = self._compiler.compile_regex(text)
        elif kind == "structural_tag":
            grammar = self._compiler.compile_structural_tag(*_tag_arguments(text))
        else:
            grammar = self._compiler.compile_grammar(text)
        return _XgrammarMatcher(grammar, self._mask)


class _XgrammarMatcher:
    def __init__(self, grammar: xgrammar.CompiledGrammar, mask: Any) -> None:
        self.cached_bytes = grammar.memory_size_bytes
        self._matcher = xgrammar.GrammarMatcher(grammar)
        self._mask = mask
        self._words = mask.numpy()

    def reset(self) -> None:
        self._matcher.reset()

    def allowed(self) -> int:
        self._matcher.fill_next_token_bitmask(self._mask)
        return bits_of(self._words.tobytes())

    def feed(self, data: bytes | bytearray) -> bool:
        return all(map(self._matcher.accept_token, data))

    def skip_forced(self) -> bytes:
        return b""


def _tag_arguments(text: str) -> tuple[Any, ...]:
    tag = json.loads(text)
    if "structures" not in tag:
        return (text,)
    items = [
        xgrammar.StructuralTagItem(begin=part["begin"], schema=json.dumps(part["schema"]), end=part["end"])
        for part in tag["structures"]
    ]
    return items, tag["triggers"]


def _has_refused_feature(node: Any) -> bool:
    """vLLM looks at every object in the text, schema or not, and only where `type` is a single name."""
    if not isinstance(node, dict):
        return False
    type_name = node.get("type")
    if isinstance(type_name, str) and _REFUSED_KEYWORDS.get(type_name, set()) & node.keys():
        return True
    if type_name == "string" and "format" in node and node["format"] not in _ADMITTED_FORMATS:
        return True
    return any(
        any(map(_has_refused_feature, value if isinstance(value, list) else [value]))
        for value in node.values()
    )
