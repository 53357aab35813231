"""Compares two runs case by case."""

from typing import Self

from spyreform.model import Model
from spyreform_cli.eval.runs import CaseResult, Run, Score
from spyreform_cli.eval.statistics import mcnemar_p_value


class Changes(Model):
    """From one pass over a schema's cases to another. The lists hold the cases' names."""

    compared: int
    passed_before: int
    passed_now: int
    broken: list[str]
    mended: list[str]
    left_out: list[str]
    """Those that one side lacks, has in another form, or got no answer to."""
    p_value: float

    @classmethod
    def between(cls, before: Score, now: Score) -> Self:
        pairs = pair_cases(before, now)
        broken = [new.name for old, new in pairs if old.passed and not new.passed]
        mended = [new.name for old, new in pairs if new.passed and not old.passed]
        left_out = _unpaired_names(now, [new for _, new in pairs]) + _unpaired_names(
            before, [old for old, _ in pairs]
        )
        return cls(
            compared=len(pairs),
            passed_before=sum(old.passed for old, _ in pairs),
            passed_now=sum(new.passed for _, new in pairs),
            broken=broken,
            mended=mended,
            left_out=list(dict.fromkeys(left_out)),
            p_value=mcnemar_p_value(len(broken), len(mended)),
        )


class Comparison(Model):
    against: Run
    changes: dict[str, Changes]
    """By namespace/name, for the schemas that both runs have."""

    @classmethod
    def between(cls, before: Run, now: Run) -> Self:
        earlier = {schema.key: schema for schema in before.schemas}
        common = (schema for schema in now.schemas if schema.key in earlier)
        return cls(
            against=before, changes={each.key: Changes.between(earlier[each.key], each) for each in common}
        )


def pair_cases(before: Score, now: Score) -> list[tuple[CaseResult, CaseResult]]:
    """By name, or else by content: a new line in a file renames every unnamed case below it."""
    rest = {case.name: case for case in before.cases}
    partners = {new.name: rest.pop(new.name) for new in now.cases if _asks_the_same(rest.get(new.name), new)}
    by_digest: dict[str, list[CaseResult]] = {}
    for case in reversed(rest.values()):
        by_digest.setdefault(case.digest, []).append(case)
    for new in now.cases:
        if new.name not in partners and new.digest and (alike := by_digest.get(new.digest)):
            partners[new.name] = alike.pop()
    pairs = ((partners[new.name], new) for new in now.cases if new.name in partners)
    return [(old, new) for old, new in pairs if not (old.unanswered or new.unanswered)]


def _asks_the_same(old: CaseResult | None, new: CaseResult) -> bool:
    return old is not None and (old.digest == new.digest or not (old.digest and new.digest))


def _unpaired_names(score: Score, paired: list[CaseResult]) -> list[str]:
    names = {case.name for case in paired}
    return [case.name for case in score.cases if case.name not in names]
