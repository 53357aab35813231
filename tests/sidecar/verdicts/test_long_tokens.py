"""Masks for tokens of several characters, which xgrammar works out from the lookaheads in our grammars."""

import math
from itertools import product

import pytest
import xgrammar

from spyreform.grammar.rules import GrammarBuilder, Notation
from spyreform.grammar.strings import WINDOW, StringRules, strings_of
from spyreform.grammar.values import pattern_tree

SHORT = ["".join(each) for length in (1, 2, 3) for each in product('an -é"\\', repeat=length)]
TOKENS = [*SHORT, *("a" * length for length in (9, WINDOW, WINDOW + 1)), "a" * 20 + '",']
TOO_LONG = "a" * (WINDOW + 9)


@pytest.fixture(scope="module")
def compiler():
    """One for all, since it shares masks between grammars."""
    vocabulary = [*TOKENS, TOO_LONG, "\0"]
    return xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(vocabulary, stop_token_ids=[len(TOKENS) + 1]))


@pytest.mark.parametrize("quoted", [True, False])
@pytest.mark.parametrize(
    ("pattern", "least", "most"),
    [
        ("", 0, WINDOW + 1),
        ("", 5, 100),
        ("", 70, 70),
        ("", 50, math.inf),
        ("^[a-z]*$", 0, 80),
        ("^[a-z]+(-[a-z]+)*$", 3, 80),
        ("^[a-z ]+--n$", 0, 80),
        ("a-n", 0, math.inf),
        ("a", 0, 60),
    ],
)
def test_a_mask_has_the_tokens_that_the_grammar_takes(compiler, pattern, least, most, quoted):
    rules = GrammarBuilder(Notation.EBNF)
    string = StringRules(rules, quoted=quoted).string(strings_of((pattern_tree(pattern),), least, most))
    matcher = xgrammar.GrammarMatcher(
        compiler.compile_grammar(rules.text(f'{string} ","' if quoted else string))
    )
    mask = xgrammar.allocate_token_bitmask(1, len(TOKENS) + 2)
    assert not quoted or matcher.accept_string('"')

    def takes(token):
        return matcher.accept_token(token) and not matcher.rollback(1)

    for _ in range(int(min(most, 100)) + 1):
        matcher.fill_next_token_bitmask(mask)
        words = mask[0].tolist()
        *offered, long_offered = (bool(words[n // 32] >> n % 32 & 1) for n in range(len(TOKENS) + 1))
        assert offered == list(map(takes, range(len(TOKENS))))
        assert not long_offered or takes(len(TOKENS))
        if not matcher.accept_string("a"):
            break
