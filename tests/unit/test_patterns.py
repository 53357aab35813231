"""A pattern keeps its meaning when it is parsed, bounded and respelt, with `re` as the oracle."""

import re
from itertools import permutations, product
from random import Random

import pytest

from spyreform.patterns.comparison import plainly_within, surely_disjoint, surely_within
from spyreform.patterns.lengths import with_length
from spyreform.patterns.operations import any_text_except, in_both, without
from spyreform.patterns.parsing import Irregularity, parse_pattern
from spyreform.patterns.printing import to_regex
from spyreform.patterns.tree import ANY_TEXT, NOTHING, has_assertions
from tests.harness.random_schemas import random_pattern

TEXTS = ["".join(letters) for length in range(5) for letters in product("ab1-", repeat=length)]


def matching(pattern):
    return {text for text in TEXTS if re.search(pattern, text)}


def texts_of(tree):
    return matching(f"^{to_regex(tree)}$")


def test_respelling_and_bounding_keep_the_meaning():
    bounded_ones = 0
    for random in map(Random, range(300)):
        pattern = random_pattern(random)
        tree = parse_pattern(pattern).tree
        assert texts_of(tree) == matching(pattern), pattern
        if (bounded := with_length(tree, 2, 3)) is not None:
            bounded_ones += 1
            assert texts_of(bounded) == {text for text in matching(pattern) if 2 <= len(text) <= 3}, pattern
    assert bounded_ones > 50


def test_what_is_plainly_within_a_pattern_has_no_other_text():
    patterns = [f"^(?:{random_pattern(random)})$" for random in map(Random, range(150))]
    patterns += ["^[ab]{1,3}$", "^[ab1]*$", "^.{2,}$", "^(ab)+$", "^([ab]b){0,2}$", "^a+-b?$", "^[ab]*-b*$"]
    trees = {pattern: parse_pattern(pattern).tree for pattern in patterns}
    texts = {pattern: matching(pattern) for pattern in patterns}

    proven = [
        (one, other) for one, other in permutations(trees, 2) if plainly_within(trees[one], trees[other])
    ]

    assert len(proven) > 100
    assert [(one, other) for one, other in proven if not texts[one] <= texts[other]] == []


def test_a_unicode_class_has_its_members_only_when_they_are_asked_for():
    letters = parse_pattern(r"[^\P{L}x]", search=False, unicode_classes=True)

    assert not letters.irregularities
    assert [each for each in "aß日\U00020000x1 👍" if ord(each) in letters.tree] == list("aß日\U00020000")
    assert parse_pattern(r"\p{L}").irregularities == {Irregularity.UNICODE_CLASS}
    assert parse_pattern(r"\p{Nonsense}", unicode_classes=True).irregularities == {Irregularity.UNICODE_CLASS}


def test_lookaheads_and_inner_anchors_are_written_out_with_their_meaning():
    derived = 0
    for random in map(Random, range(500)):
        pattern = random_pattern(random, assertions=0.3)
        if not (parsed := parse_pattern(pattern)).irregularities:
            derived += bool(parsed.plain) and parsed.tree != NOTHING
            assert not has_assertions(parsed.tree)
            assert texts_of(parsed.tree) == matching(pattern), pattern
    assert derived > 100


def test_a_negative_lookahead_is_not_written_out_with_what_only_stands_in_for_its_body():
    pattern = r"^(?!(.)\1)..$"
    assert texts_of(parse_pattern(pattern).tree) > matching(pattern)


@pytest.mark.slow
def test_overlaps_and_differences_have_just_the_texts_that_they_should():
    written = 0
    for random in map(Random, range(200)):
        one, other = random_pattern(random), random_pattern(random)
        trees = parse_pattern(one).tree, parse_pattern(other).tree
        for tree, texts in (
            (in_both(*trees), matching(one) & matching(other)),
            (without(*trees), matching(one) - matching(other)),
        ):
            if tree is not None:
                written += tree not in (*trees, NOTHING)
                assert texts_of(tree) == texts, (one, other)
    assert written > 100


@pytest.mark.parametrize("pattern", ["^[a-z]{1,190}$", "a.{12}$", "^(a?){100000000}$"])
def test_a_difference_that_would_be_too_deep_or_large_is_not_written(pattern):
    assert without(ANY_TEXT, parse_pattern(pattern).tree) is None


def test_what_a_comparison_is_sure_of_is_true():
    answers = set()
    for random in map(Random, range(300)):
        one, other = random_pattern(random), random_pattern(random)
        trees = parse_pattern(one).tree, parse_pattern(other).tree
        if surely_within(*trees):
            answers.add("within")
            assert matching(one) <= matching(other), (one, other)
        if surely_disjoint(*trees):
            answers.add("disjoint")
            assert not matching(one) & matching(other), (one, other)
    assert answers == {"within", "disjoint"}


@pytest.mark.parametrize(
    ("pattern", "irregularity"),
    [
        ("^.(?<!a).$", Irregularity.LOOKBEHIND),
        ("^(?=.{2,999}$)(?!.*a.{20}$)", Irregularity.ASSERTION),
        (r"^(.)\1$", Irregularity.BACKREFERENCE),
        (r"a\b", Irregularity.WORD_BOUNDARY),
        ("(?i)a", Irregularity.FOREIGN_SYNTAX),
    ],
)
def test_what_no_tree_can_hold_is_named_and_widened(pattern, irregularity):
    parsed = parse_pattern(pattern)
    assert parsed.irregularities == {irregularity}
    assert texts_of(parsed.tree) > matching(pattern)


def test_an_exclusion_leaves_out_those_texts_and_no_other():
    for random in map(Random, range(100)):
        excluded = random.sample(TEXTS[: random.choice([5, 21, 85])], random.randint(1, 5))
        assert texts_of(any_text_except(excluded)) == set(TEXTS) - set(excluded), excluded
    assert texts_of(any_text_except([""])) == set(TEXTS) - {""}


@pytest.mark.parametrize(
    ("pattern", "spelt"),
    [
        ("(a{4})?", "(?:aa{3}){0,1}"),
        ("(a{1,3}){2}", "(?:aa{0,2}){2}"),
        ("[^é]", "[\\x00-èê-\ud7ff\ue000-\U0010ffff]"),
        ("[^a]", "[^a]"),
    ],
)
def test_what_an_earlier_xgrammar_misreads_is_spelt_otherwise(pattern, spelt):
    assert to_regex(parse_pattern(pattern, search=False).tree, ascii_only=False) == spelt
