"""What holds for a schema's cases together, and what each sends."""

from collections.abc import Sequence

from spyreform.api.schema import Case
from spyreform.constraint import Constraint
from spyreform.documents import compact_json
from spyreform.evaluation.grader import CaseError, Grader
from spyreform.findings import FindingCode
from spyreform.schema.numbers import exact

MAX_CASES_BYTES = 128 * 1024
"""As compact JSON. Cases travel to the pods in the catalog, whose shards all tenants share."""


def messages_of(case: Case) -> list[dict[str, str]]:
    if case.messages:
        return [{"role": each.role, "content": each.content} for each in case.messages]
    return [{"role": "user", "content": case.prompt or ""}]


def is_enough(passed: int, total: int, min_pass_percent: float) -> bool:
    """Exact, because 57 / 100 * 100 is less than 57 in floating point."""
    return 100 * passed >= exact(min_pass_percent) * total


def check_cases(cases: Sequence[Case], constraint: Constraint) -> None:
    """Raises CaseError for the first one that a spec may not have."""
    # The size comes first, since it bounds the work of reading them.
    sizes = [len(compact_json(each.model_dump(exclude_defaults=True)).encode()) for each in cases]
    if sum(sizes) > MAX_CASES_BYTES:
        raise CaseError(
            cases[sizes.index(max(sizes))],
            f"is the largest of cases that have {sum(sizes):,} bytes, and {MAX_CASES_BYTES:,} are allowed.",
            "Keep a few in the manifest, and give the rest to `spyreform eval --cases` as JSON Lines.",
            code=FindingCode.TOO_LARGE,
        )
    names = set()
    for case in cases:
        if case.name in names:
            raise CaseError(case, "has the name of an earlier one.", "Rename one of them.", "/name")
        names.add(case.name)
        Grader(case, constraint)
