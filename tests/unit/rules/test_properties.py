"""Random expressions and patterns, against other implementations."""

import json
import random
import re
from contextlib import suppress

import cel
import pytest

from spyreform.findings import ConstraintError
from spyreform.rules import Expression, parse_answer
from spyreform.rules.library import FUNCTIONS
from spyreform.rules.meter import MAX_COST, Meter
from spyreform.rules.regex.matching import matcher
from tests.harness.rules import failure, json_schema

# Only what is meant to be the same in both: small integers, and ASCII. Nothing is bracketed needlessly, so
# that precedence is compared too.
FORMS = {
    "B": [
        *("true", "false", "I < I", "I >= I", "I == I", "S != S", "S < S", "L == L", "I in L", "B && B"),
        *("B || B", "!(B)", "(B ? B : B)", "S.contains(S)", "S.startsWith(S)", "(L).all(x, x > I)"),
        *("(L).exists(x, x == I)", "(L).exists_one(x, x < I)"),
    ],
    "I": [
        "0",
        "3",
        "-2",
        "I + I",
        "I - I",
        "I * I",
        "I / I",
        "I % I",
        "-(I)",
        "size(L)",
        "size(S)",
        "(L)[0 + I]",
    ],
    "S": ["'a'", '"ab"', "''", "(S + S)", "string(I)"],
    "L": ["[]", "[1, 2]", "[0, 3, 3]", "[I, I]", "L + L", "(L).map(x, x * I)", "(L).filter(x, B)"],
}
PATTERNS = ["a", "b", ".", "[ab]", "[^a]", r"\d", r"\s", r"\b", "^", "PP", "PPP", "(P|P)", "(aP)*", "(Pb)+?"]
PATTERNS += ["(P)?", "(bP){1,2}", "a*", "b+", ".*?", "(?i:A)"]
VALUES = [
    *("0", "-1", "2", "0.5", "1e300", "99999999999999999999999", "''", "'a'", "'%s%.2f'", "'('", "b'\\xff'"),
    *("true", "null", "[]", "[1, 'a']", "[[2], [1]]", "['b', 'a']", "{}", "{true: 1}", "optional.none()"),
    *("optional.of(1)", "int", "timestamp(0)", "timestamp('0001-01-01')", "duration('-1h')", "'-23:00'"),
    *("self.day", "self.span", "self.term", "[self.day, self.span, self.term]", "self.half", "'http://[a'"),
    *("'::/0'", "'1Ki'", "url('/')", "ip('::1')", "cidr('192.0.2.0/24')", "quantity('0.5')"),
]


def written(chance, form, forms, depth):
    def part(found):
        options = forms[found[0]]
        leaves = [each for each in options if not set(each) & forms.keys()]
        return written(chance, chance.choice(options if depth else leaves), forms, depth - 1)

    return re.sub(r"(?<!start.)" + f"[{''.join(forms)}]", part, form)


def test_it_agrees_with_the_rust_implementation():
    chance, outcomes = random.Random(1), []
    for _ in range(600):
        rule = written(chance, "B", FORMS, 4)
        try:
            theirs = cel.evaluate(rule)
        except Exception:
            theirs = None
        ours = {None: True, "it is false": False}.get(failure(rule))
        # That implementation gives up on some errors which CEL lets a later operand overrule.
        assert ours == theirs or (theirs is None and re.search(r"all|exists\(", rule)), rule
        outcomes.append(theirs)

    assert min(map(outcomes.count, (True, False, None))) > 20


def test_patterns_find_what_pythons_do():
    chance = random.Random(2)
    for _ in range(1500):
        pattern = written(chance, "PP", {"P": PATTERNS}, 3)
        text = "".join(chance.choices("aab 1", k=chance.randrange(9)))
        found, meter = re.search(pattern, text), Meter(MAX_COST)

        assert matcher(meter, pattern).matches(meter, text) == bool(found), (pattern, text)
        assert next(matcher(meter, pattern).find_all(meter, text), None) == (found and found[0]), (
            pattern,
            text,
        )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_arguments_make_a_function_raise(name):
    fields = {"day": {"type": "string", "format": "date"}, "span": {"type": "string", "format": "duration"}}
    constraint = json_schema({"properties": fields | {"term": fields["span"], "half": {}}})
    value = parse_answer(
        json.dumps({"day": "2024-01-01", "span": "P1D", "term": "P1M", "half": "\ud800"}), constraint
    )
    chance = random.Random(name)
    for _ in range(60):
        count = len(chance.choice(FUNCTIONS[name].overloads).parameters)
        arguments = [f"dyn({each})" for each in chance.choices(VALUES, k=count)]
        if name.startswith("."):
            call = f"{arguments[0]}{name}({', '.join(arguments[1:])})"
        elif count == 2 and (name == "in" or not name[0].isalpha()):
            call = f" {name} ".join(arguments)
        else:
            call = f"{name}({', '.join(arguments)})"

        reason = Expression(f"size([{call}]) == 1", constraint).failure(value)

        assert reason is None or reason.startswith(("it cannot be evaluated", "it ran past")), call


def test_a_damaged_rule_is_refused_or_runs():
    chance, constraint, ran = random.Random(3), json_schema(True), 0
    for _ in range(1500):
        rule = written(chance, "B", FORMS, 3)
        at = chance.randrange(len(rule))
        damaged = rule[:at] + chance.choice(["", *"\\'`?.[({-e0x\ud800"]) + rule[at + 1 :]
        with suppress(ConstraintError):
            Expression(damaged, constraint).failure(None)
            ran += 1

    assert 50 < ran < 1000
