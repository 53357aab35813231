"""The rules of a grammar, in the notation of either backend."""

import json
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from functools import lru_cache

from spyreform.patterns.printing import to_regex
from spyreform.patterns.tree import ASCII, SURROGATES, Characters, TooLarge

MAX_ALTERNATIVES = 30_000
"""vLLM parses the grammar again for every request, and takes about 5 ms for a thousand."""

_BEYOND_ASCII = ~ASCII - SURROGATES


class Notation(Enum):
    EBNF = "xgrammar"
    LARK = "guidance"

    @property
    def start(self) -> str:
        return "start:" if self is Notation.LARK else "root ::="

    def begins(self, text: str) -> bool:
        """Whether the text is a grammar that was printed in this notation."""
        return text.startswith(self.start)


class GrammarBuilder:
    """A rule is asked for by a key, and is defined once, later. So rules may refer to each other freely."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self._names: dict[Hashable, str] = {}
        self._lookaheads: dict[str, str] = {}
        self._undefined: deque[tuple[str, Callable[[], Iterable[str]]]] = deque()

    def rule(self, key: Hashable, alternatives: Callable[[], Iterable[str]], prefix: str = "r") -> str:
        """Returns its name. In Lark, an upper-case prefix makes it a terminal."""
        if key not in self._names:
            self._names[key] = f"{prefix}{len(self._names)}"
            self._undefined.append((self._names[key], alternatives))
        return self._names[key]

    def followed_by(self, name: str, lookahead: str) -> str:
        """Tells xgrammar how a token may go on past the rule's end. Masks heed it, and parsing does not."""
        self._lookaheads[name] = f" (={lookahead})"
        return name

    def any_of(self, alternatives: Iterable[str]) -> str:
        listed = tuple(alternatives)
        return self.rule(listed, lambda: listed)

    def repeat(self, part: str, least: int, most: float) -> str:
        if not most:
            return ""
        name = part if part.isalnum() else self.any_of([part])
        if most == math.inf:
            return f"{self.repeat(name, least, least)} {name}*".lstrip()
        return name if least == most == 1 else f"{name}{{{least},{int(most)}}}"

    def literal(self, text: str) -> str:
        if self.notation is Notation.LARK:
            return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
        return '"' + "".join(_in_ebnf(ord(each), '"\\') for each in text) + '"'

    def characters(self, characters: Characters) -> str:
        if characters.count == 1:
            return self.literal(chr(characters.ranges[0][0]))
        return (
            f"/{lark_regex(to_regex(characters))}/" if self.notation is Notation.LARK else _class(characters)
        )

    def text(self, root: str) -> str:
        """Raises TooLarge."""
        sign = ":" if self.notation is Notation.LARK else " ::="
        lines, count = [f"{self.notation.start} {root}"], 0
        while self._undefined:
            name, define = self._undefined.popleft()
            alternatives = [each.strip() or '""' for each in define()]
            if (count := count + len(alternatives)) > MAX_ALTERNATIVES:
                raise TooLarge
            lines.append(f"{name}{sign} {' | '.join(alternatives)}{self._lookaheads.get(name, '')}")
        return "\n".join(lines)


def lark_regex(regex: str) -> str:
    """A slash would end it, and a doubled & or ~ in a class is an operator."""
    return regex.replace("/", r"\x2f").replace("&", r"\x26").replace("~", r"\x7e")


@lru_cache(maxsize=1024)
def _class(characters: Characters) -> str:
    # Negated, it has half as many states. But xgrammar 0.2.3 cannot leave anything but ASCII out of a class.
    left_out = ASCII - characters
    negated = bool(left_out.ranges) and not (_BEYOND_ASCII - characters).ranges
    ranges = (left_out if negated else characters - SURROGATES).ranges
    members = ("-".join(_in_ebnf(code, '"\\[]^-') for code in sorted(set(ends))) for ends in ranges)
    return f"[{'^' * negated}{''.join(members)}]"


def _in_ebnf(code: int, special: str) -> str:
    if chr(code) in special:
        return f"\\{chr(code)}" if chr(code) in '"\\' else f"\\u{code:04x}"
    return chr(code) if 0x20 <= code < 0x7F else f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
