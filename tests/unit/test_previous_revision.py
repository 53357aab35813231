"""Which of a schema's past revisions an edit may return to without a comparison."""

import pytest

from spyreform.api.schema import StructuredSchema
from spyreform_operator.schemas.history import REVISION_LABEL, VERSION_LABEL, History

SCHEMA = StructuredSchema.model_validate(
    {"metadata": {"name": "triage", "uid": "owner"}, "spec": {"choice": ["a"]}}
)


@pytest.mark.parametrize(
    ("served", "free"), [("", ""), ("a", "a"), ("abc", "bc"), ("abccc", "bc"), ("abcb", "bc")]
)
def test_only_the_revision_just_before_the_serving_one_is_free(served, free):
    history = History(client=None, on_restored=lambda _: None)
    for number, revision in enumerate(served, start=1):
        metadata = {
            "name": f"triage-{number}",
            "namespace": "default",
            "uid": str(number),
            "resourceVersion": str(number),
            "labels": {REVISION_LABEL: revision, VERSION_LABEL: str(number)},
            "creationTimestamp": "2026-01-01T00:00:00Z",
        }
        history.store.observe({"metadata": metadata, "revision": number})

    assert history.revisions(SCHEMA) == set(free)
