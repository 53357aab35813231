"""What the compiler needs from a grammar library."""

from functools import lru_cache
from typing import NamedTuple, Protocol

END = 256
"""The token that ends an output. Tokens 0 to 255 are the bytes."""
VOCABULARY = [bytes([byte]) for byte in range(END)] + [b"<|end|>"]


class GrammarSpec(NamedTuple):
    """A constraint as vLLM hands it to a backend."""

    kind: str
    """A key of vLLM's `structured_outputs`."""
    text: str


class MatcherError(Exception):
    """The grammar compiled, but the library gave up while following it."""


class Matcher(Protocol):
    """A position in a compiled grammar."""

    cached_bytes: int
    """What the grammar takes in a cache that is limited by size, if the library has one."""

    def reset(self) -> None: ...

    def allowed(self) -> int:
        """One bit for each token that may come next."""

    def feed(self, data: bytes | bytearray) -> bool:
        """Moves past the bytes. After False, only `reset` may be called."""

    def skip_forced(self) -> bytes:
        """Moves past bytes that leave no choice, if the library can tell them cheaply."""


class Library(Protocol):
    time_limited_kinds: tuple[str, ...]
    """What vLLM compiles under its own time limit."""

    def precheck(self, spec: GrammarSpec) -> GrammarSpec:
        """Raises where vLLM would answer 400. Returns what it would hand to the engine."""

    def compile(self, spec: GrammarSpec) -> Matcher: ...


@lru_cache(maxsize=4096)
def bits_of(mask: bytes) -> int:
    """A library's mask is 32-bit words in the machine's byte order, which on IBM Z is big-endian."""
    return sum(word << 32 * index for index, word in enumerate(memoryview(mask).cast("I")))


def refuse_blank(spec: GrammarSpec) -> None:
    """The part of vLLM's check that is the same for every backend."""
    if spec.kind == "grammar" and not spec.text.strip():
        raise ValueError("The grammar is empty.")
    if spec.kind == "regex" and "\0" in spec.text:
        raise ValueError("A regex cannot contain a NUL character.")
