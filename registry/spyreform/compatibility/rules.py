"""Compares the rules that deny. Nothing is inferred from what they say."""

from spyreform.api.schema import Compatibility, RuleAction
from spyreform.compatibility.edit import MAX_FINDINGS, not_proven
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform.rules.tokens import without_layout


def review_rules(old: Definition, new: Definition, mode: Compatibility) -> list[Finding]:
    reasons = []
    if mode in (Compatibility.FORWARD, Compatibility.FULL):
        reasons += [
            f"the rule {name!r} is dropped, changed or no longer denies, and clients may rely on it"
            for name in _only_in(old, new)
        ]
    if mode in (Compatibility.BACKWARD, Compatibility.FULL):
        reasons += [
            f"the rule {name!r} is new, changed or now denies, and earlier outputs may break it"
            for name in _only_in(new, old)
        ]
    return [not_proven(old.revision, why) for why in reasons[:MAX_FINDINGS]]


def _only_in(one: Definition, other: Definition) -> list[str]:
    kept = set(map(without_layout, other.denying_rules))
    return [
        each.name
        for each in one.validations
        if each.action is RuleAction.DENY and without_layout(each.rule) not in kept
    ]
