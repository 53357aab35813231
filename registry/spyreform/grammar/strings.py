"""Prints a string for xgrammar, with a rule for each state of its automaton and each count of characters.

xgrammar works out a rule's tokens when it compiles, but only those that end within the rule. All others it
tries for every mask. So each rule here reads one character and calls the rule for all the rest of the string.
Far from the limit, the count makes no difference to a token. There, all counts share one rule (`_step`).
"""

import math
import string
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from spyreform.grammar.escapes import escapes
from spyreform.grammar.rules import GrammarBuilder
from spyreform.patterns.dfa import Dfa, dfa_of
from spyreform.patterns.lengths import lengths
from spyreform.patterns.printing import ESCAPED_IN_JSON
from spyreform.patterns.tree import ANY_TEXT, SURROGATES, Characters, Repeat, Tree, parts_of, sequence

WINDOW = 32
"""Far from a string's limit, masks leave out longer tokens. Those are runs of spaces or signs."""
STEP_COST = 10
"""How many times as long a step takes to compile as a rule that reads the same."""
MAX_RULES = 2500

_LETTERS = Characters.of(string.ascii_letters)
_WORD_STARTS = [*map(Characters.of, (" ", "abcdefghijklm", "nopqrstuvwxyz", string.ascii_uppercase))]
_TOKEN_STARTS = [*_WORD_STARTS, ~(_LETTERS | _WORD_STARTS[0])]
_MIN_BROAD_LETTERS = 20
_NO_TOKEN = r'"\u0001"'

_Position = tuple[int, int, float]
"""A state, and how many more characters there must be and may be."""


@dataclass(frozen=True, eq=False)
class Strings:
    """The texts of an automaton that have a length within bounds."""

    dfa: Dfa
    least: int = 0
    most: float = math.inf

    @property
    def start(self) -> _Position:
        return 0, self.least, self.most

    @property
    def window(self) -> int:
        """It leaves room to reach an end after any token that is offered."""
        return WINDOW + len(self.dfa.edges)

    @property
    def is_prose(self) -> bool:
        """Whether words and spaces can go on without end."""
        loops = (edges[state] for state, edges in enumerate(self.dfa.edges) if state in edges)
        return any(ord(" ") in each and _is_broad(each) for each in loops)

    @cached_property
    def moves(self) -> dict[_Position, dict[_Position, Characters]] | None:
        """From each position at which an end can be reached. None if they are too many."""
        moves: dict[_Position, dict[_Position, Characters]] = {}
        pending = [self.start] if self.dfa.edges and self.least <= self.most else []
        while pending:
            state, least, most = position = pending.pop()
            if position not in moves:
                edges = {} if self.dfa.final_loop(state) or not most else self.dfa.edges[state]
                moves[position] = {(onward, max(least - 1, 0), most - 1): edges[onward] for onward in edges}
                pending += moves[position]
            if len(moves) > (MAX_RULES if (self.least, self.most) != (0, math.inf) else math.inf):
                return None
        # Every move uses up a character of the counts, unless none is left to count.
        live: dict[_Position, dict[_Position, Characters]] = {}
        for position in sorted(moves, key=lambda each: (each[2], each[1])):
            edges_onward = {
                onward: characters
                for onward, characters in moves[position].items()
                if onward in live or onward[1:] == (0, math.inf)
            }
            if edges_onward or self.may_end(position) or self.dfa.final_loop(position[0]):
                live[position] = edges_onward
        return live

    @cached_property
    def steps(self) -> set[tuple[int, Characters]]:
        """The edges, as where they lead and what they read, that are worth a step far from the limit."""
        moves = self.moves or {}
        uses = Counter(
            (state, characters)
            for position in filter(self.is_far, moves)
            for (state, _, _), characters in moves[position].items()
            if (state, 0, self.window) in moves
        )
        return {edge for edge, count in uses.items() if count > STEP_COST and _share(edge[1])}

    @cached_property
    def cost(self) -> float:
        """Of compiling, in rules at which any word may begin. One takes about 10 ms with a real tokenizer."""
        if self.moves is None:
            return math.inf
        cost = sum(STEP_COST * _cost(characters) for _, characters in self.steps)
        chains: dict[Characters, float] = {}
        for position, edges in self.moves.items():
            state, least, most = position
            steps = self.steps if self.is_far(position) else ()
            cost += sum(_cost(each) for onward, each in edges.items() if (onward[0], each) not in steps)
            if loop := self.dfa.final_loop(state):
                # Those of any character are compiled once for all schemas.
                length = least if most == math.inf or _is_any(loop) else most
                chains[loop] = max(chains.get(loop, 0), min(length, WINDOW + STEP_COST))
        return cost + sum(length * _cost(loop) for loop, length in chains.items())

    def is_far(self, position: _Position) -> bool:
        return not position[1] and self.window < position[2] < math.inf

    def may_end(self, position: _Position) -> bool:
        return position[0] in self.dfa.accepting and not position[1]


@lru_cache(maxsize=256)
def strings_of(trees: tuple[Tree, ...], least: int = 0, most: float = math.inf) -> Strings | None:
    """Those that match every tree. None if their automaton is too large."""
    loops = []
    for tree in trees or (ANY_TEXT,):
        # A count at the end becomes a length, which takes no states.
        *head, last = parts_of(tree) or (tree,)
        shortest, longest = lengths(sequence(head))
        if shortest == longest and isinstance(last, Repeat) and isinstance(last.body, Characters):
            least, most = max(least, int(shortest) + last.least), min(most, shortest + last.most)
            loops.append(sequence([*head, Repeat(last.body, 0, math.inf)]))
        else:
            loops.append(tree)
    dfa = dfa_of(tuple(loops))
    return Strings(dfa, least, most) if dfa else None


class StringRules:
    def __init__(self, rules: GrammarBuilder, *, quoted: bool, end: str = "") -> None:
        """A string that is not quoted is plain text, with no escapes."""
        self._rules = rules
        self._quoted = quoted
        self._quote = rules.literal('"') if quoted else end
        # A lookahead that may end anywhere settles no token.
        self._ahead = self if self._quote else StringRules(rules, quoted=False, end=_NO_TOKEN)
        self.has_chains = False
        """Whether it has used the rules that are the same for every plain length."""

    def string(self, strings: Strings) -> str:
        return f"{self._quote} {self._at(strings, strings.start)}"

    def _at(self, strings: Strings, position: _Position) -> str:
        state, least, most = position
        if loop := strings.dfa.final_loop(state):
            return self._counted(loop, least, most)

        def alternatives() -> Iterator[str]:
            assert strings.moves
            if strings.may_end(position):
                yield self._quote
            for onward, characters in strings.moves[position].items():
                target, rest = onward[0], self._at(strings, onward)
                falls_back = target != state and target in strings.dfa.edges[target]
                if strings.is_far(position) and (target, characters) in strings.steps:
                    lookahead = self._ahead._at(strings, (target, 0, strings.window))
                    yield f"{self._step(characters, lookahead)} {rest}"
                elif falls_back and most == math.inf and _share(characters) == 1:
                    yield self._read_in_parts(characters, rest)
                else:
                    yield from self._read(characters, rest)

        return self._rest((strings, position), alternatives)

    def _counted(self, characters: Characters, least: int, most: float) -> str:
        """The rest of a string. xgrammar knows a rule by its content, so all schemas share these."""

        def alternatives() -> Iterator[str]:
            if (least if most == math.inf else most) <= WINDOW:
                if not least:
                    yield self._quote
                if most:
                    yield from self._read(characters, self._counted(characters, max(least - 1, 0), most - 1))
                return
            step = self._step(characters, self._ahead._counted(characters, 0, WINDOW))
            power = int(min(least or math.inf, most - WINDOW)).bit_length() - 1
            rest = self._counted(characters, max(least - 2**power, 0), most - 2**power)
            yield f"{self._block(step, power)} {rest}"
            if not least:
                yield self._short_of_block(step, power)

        self.has_chains |= self._quoted and _is_any(characters) and most < math.inf
        return self._rest(("counted", characters, least, most), alternatives)

    def _rest(self, key: Hashable, alternatives: Callable[[], Iterable[str]]) -> str:
        name = self._rules.rule((key, self._quote), alternatives)
        # Unless told that nothing follows plain text, xgrammar tries each token that runs past its end.
        return name if self._quoted else self._rules.followed_by(name, _NO_TOKEN)

    def _block(self, step: str, power: int) -> str:
        """2 ** power steps. xgrammar's own counts are slow when large, or nested."""
        return self._rules.any_of([" ".join([self._block(step, power - 1)] * 2)]) if power else step

    def _short_of_block(self, step: str, power: int) -> str:
        """Fewer steps than that, and the end."""
        rests = (f"{self._block(step, n)} {self._short_of_block(step, n)}" for n in range(power))
        return self._rest((step, power), lambda: [self._quote, *rests])

    def _step(self, characters: Characters, lookahead: str) -> str:
        """Reads one character. Its mask is that of a string in which the lookahead is all that may follow.

        xgrammar trusts a lookahead so far only if the rule has one use, which is not at an end.
        """
        rules, empty = self._rules, self._rules.any_of([""])
        inner = rules.rule(("step", characters, lookahead), lambda: self._read(characters, empty))
        return rules.any_of([f"{rules.followed_by(inner, lookahead)} {empty}"])

    def _read_in_parts(self, characters: Characters, rest: str) -> str:
        """Many states fall back to one loop on all but a few characters, and so share most of these rules."""
        parts = (characters & each for each in _TOKEN_STARTS)
        rules = (self._rules.any_of(self._read(part, rest)) for part in parts if part.ranges)
        return self._rules.rule((characters, rest), lambda: rules)

    def _read(self, characters: Characters, rest: str) -> Iterator[str]:
        rules = self._rules
        if (plain := characters - ESCAPED_IN_JSON if self._quoted else characters).ranges:
            yield f"{rules.characters(plain)} {rest}"
        if self._quoted and _needs_escapes(characters):
            escape = rules.rule(
                ("escape", characters),
                lambda: (" ".join(map(rules.characters, each)) for each in escapes(characters)),
            )
            yield f"{rules.literal(chr(92))} {escape} {rest}"


@lru_cache(maxsize=1024)
def _needs_escapes(characters: Characters) -> bool:
    """A slash may be escaped where the rule is there anyway."""
    return bool(escapes(characters - Characters.of("/")))


def _is_any(characters: Characters) -> bool:
    return ~characters == SURROGATES


def _is_broad(characters: Characters) -> bool:
    return (characters & _LETTERS).count >= _MIN_BROAD_LETTERS


def _share(characters: Characters) -> float:
    """Of the tokens that begin so. Most begin with a space, and most others with a letter."""
    return 0.6 * (ord(" ") in characters) + 0.4 * _is_broad(characters)


def _cost(characters: Characters) -> float:
    return _share(characters) + len(characters.ranges) / 100
