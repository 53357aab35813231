"""A tenant's share of the catalog."""

from spyreform.api.deployment import Tenants
from spyreform.api.schema import DeploymentVerdict, SchemaState
from spyreform.catalog import Catalog, SchemaVersion
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.verdict import Policy
from spyreform_operator.deployments.catalog_plan import SelectedSchema, next_catalog
from spyreform_operator.deployments.evaluations import Evaluations
from spyreform_operator.deployments.quotas import within_quotas
from spyreform_operator.schemas.admission import AdmittedSpec, PendingSpec, RefusedSpec


def version(size):
    return SchemaVersion.of(Definition(constraint=Constraint(kind=Kind.REGEX, text="a" * size)))


def offered(version, *, inherited=None):
    serving = inherited and inherited.definition.revision
    verdict = DeploymentVerdict(
        namespace="models", name="granite", uid="1", state=SchemaState.WARMING, serving_revision=serving
    )
    return SelectedSchema(AdmittedSpec(version, []) if version else PendingSpec(), verdict, inherited)


def publish(catalog, selected, **limits):
    """The next catalog, and the code of each refusal. No pod reports, so no edit is proven."""
    allowed = within_quotas(Tenants(**limits), selected, catalog)
    refusals = {
        key: each.admission.error.code
        for key, each in allowed.items()
        if isinstance(each.admission, RefusedSpec)
    }
    return next_catalog(catalog, Policy(), allowed, [], None, Evaluations([], set())), refusals


def test_a_newcomer_that_is_too_large_is_refused_and_other_tenants_have_their_own_room():
    selected = {key: offered(version(1000)) for key in ("a/one", "a/two", "b/one")}

    catalog, refusals = publish(Catalog(), selected, max_catalog_bytes=1500)

    assert (set(catalog.entries), refusals) == ({"a/one", "b/one"}, {"a/two": "size_quota"})


def test_lowered_limits_displace_nothing():
    selected = {key: offered(version(1000)) for key in ("a/one", "a/two")}
    before, _ = publish(Catalog(), selected)

    after, refusals = publish(before, selected, max_schemas=1, max_catalog_bytes=10)

    assert (after.entries, refusals) == (before.entries, {})


def test_a_small_edit_frees_no_room_while_the_large_revision_is_kept():
    catalog, _ = publish(Catalog(), {"a/one": offered(version(1000))})
    selected = {"a/one": offered(version(1)), "a/two": offered(version(1000))}

    for _ in range(2):
        catalog, refusals = publish(catalog, selected, max_catalog_bytes=1500)
        assert refusals == {"a/two": "size_quota"}


def test_a_schema_that_comes_back_from_its_history_goes_before_a_newcomer():
    selected = {"a/new": offered(version(1)), "a/old": offered(None, inherited=version(2))}

    catalog, refusals = publish(Catalog(), selected, max_schemas=1)

    assert (set(catalog.entries), refusals) == ({"a/old"}, {"a/new": "schema_quota"})
