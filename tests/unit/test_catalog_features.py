"""No sidecar serves a version whose features it lacks, and none stumbles over one."""

import gzip
import itertools
import json

import pytest

from spyreform.api.schema import DeploymentVerdict, SchemaState
from spyreform.catalog import FEATURES, SHARD_FILES, Catalog, Entry, SchemaVersion, shard_file
from spyreform.constraint import Constraint
from spyreform.definition import Definition
from spyreform.report import PodReport, SchemaReport
from spyreform.verdict import Policy
from spyreform_operator.deployments.catalog_plan import SelectedSchema, next_catalog, next_verdicts
from spyreform_operator.deployments.evaluations import Evaluations
from spyreform_operator.schemas.admission import AdmittedSpec
from tests.control_plane.release import Release

SHARD = SHARD_FILES[0]
ONE, TWO, THREE, FOUR = itertools.islice(
    (key for key in map("n/s{}".format, itertools.count()) if shard_file(key) == SHARD), 4
)
FROM_A_LATER_RELEASE = {
    "id": "later",
    "definition": {"constraint": {"kind": "ebnf", "rules": [["root", None]]}},
    "features": ["ebnf"],
    "weight": 2,
}


def version(regex):
    return SchemaVersion.of(Definition(constraint=Constraint(kind="regex", text=regex)))


def revision(version):
    return version.definition.revision


def shard_in(catalog):
    return json.loads(gzip.decompress(catalog.files[SHARD]))


PLAIN, OTHER = version("a"), version("b")
UNKNOWN = SchemaVersion.model_validate(FROM_A_LATER_RELEASE)


@pytest.fixture
def gated(monkeypatch):
    """A version that needs a feature which this release has."""
    monkeypatch.setitem(FEATURES, "rules", lambda definition: "ruled" in definition.constraint.text)
    return version("ruled")


def test_a_version_that_needs_nothing_is_stored_as_before_there_were_features():
    catalog = Catalog().updated(Policy(), {"n/a": Entry(candidate=PLAIN, last_good=OTHER)})

    assert gzip.decompress(catalog.files[shard_file("n/a")]) == (
        b'{"entries":{"n/a":{'
        b'"candidate":{"id":"76adda5afaa9","definition":{"constraint":{"kind":"regex","text":"a"}}},'
        b'"lastGood":{"id":"285a6a8d589a","definition":{"constraint":{"kind":"regex","text":"b"}}}}}}'
    )
    assert PLAIN.to_wire().keys() == {"id", "definition"}


def test_a_reader_that_has_the_feature_gets_the_whole_entry(gated):
    entries = {ONE: Entry(candidate=gated, last_good=PLAIN, serving_revision=revision(PLAIN))}

    read = Catalog().reread(Catalog().updated(Policy(), entries).files)

    assert (read.entries, read.damaged) == (entries, ())
    assert (gated.features, gated.missing_features, version("a").features) == (["rules"], [], None)


def test_a_reader_that_lacks_the_feature_is_told_so_and_is_not_given_the_definition(gated, monkeypatch):
    files = Catalog().updated(Policy(), {ONE: Entry(candidate=gated, last_good=PLAIN)}).files
    monkeypatch.delitem(FEATURES, "rules")

    candidate, last_good = Catalog().reread(files).entries[ONE].versions

    assert (candidate.id, candidate.missing_features, last_good) == (gated.id, ["rules"], PLAIN)
    assert candidate.definition.constraint == Constraint(kind="json", text="false")


def test_a_definition_of_an_unknown_shape_damages_nothing_and_is_written_back_whole():
    entries = {ONE: Entry(candidate=UNKNOWN), TWO: Entry(candidate=PLAIN)}
    read = Catalog().reread(Catalog().updated(Policy(), entries).files)

    edited = read.updated(Policy(), read.entries | {TWO: Entry(candidate=OTHER)})

    assert (read.damaged, read.entries[ONE].candidate.missing_features) == ((), ["ebnf"])
    assert shard_in(edited)["gatedEntries"] == {ONE: {"candidate": FROM_A_LATER_RELEASE}}
    assert UNKNOWN.to_wire() == FROM_A_LATER_RELEASE


@pytest.mark.parametrize("features", [5, "rules", [{}], []])
def test_an_unreadable_definition_with_no_proper_list_of_features_is_damage(features):
    shard = {
        "entries": {},
        "gatedEntries": {ONE: {"candidate": FROM_A_LATER_RELEASE | {"features": features}}},
    }
    files = Catalog().updated(Policy(), {}).files | {SHARD: gzip.compress(json.dumps(shard).encode())}

    assert Catalog().reread(files).damaged == (SHARD,)


def test_the_released_sidecar_reads_all_but_the_versions_that_need_a_feature(gated, tmp_path_factory):
    entries = {
        ONE: Entry(candidate=gated),
        TWO: Entry(candidate=UNKNOWN, last_good=PLAIN),
        THREE: Entry(candidate=OTHER, last_good=gated),
        FOUR: Entry(candidate=OTHER, last_good=PLAIN),
        "alone/in-its-shard": Entry(candidate=gated, last_good=UNKNOWN),
    }
    catalog = Catalog().updated(Policy(), entries)
    assert len(catalog.files) == 3

    release = Release(tmp_path_factory.mktemp("release"))
    damaged, digest, revisions = release.read_catalog(catalog.files, tmp_path_factory.mktemp("catalog"))

    assert (damaged, digest) == ([], catalog.digest)
    assert revisions == {
        TWO: [revision(PLAIN)],
        THREE: [revision(OTHER)],
        FOUR: [revision(OTHER), revision(PLAIN)],
    }


@pytest.mark.parametrize("last_good", [PLAIN, None])
@pytest.mark.parametrize("has_read_it", [True, False])
def test_a_pod_that_passes_over_a_version_rejects_it_and_keeps_its_last_good_one(
    gated, last_good, has_read_it
):
    catalog = Catalog().updated(Policy(), {ONE: Entry(candidate=gated, last_good=last_good)})
    serving = last_good and revision(last_good)
    schemas = {ONE: SchemaReport(candidate_id=PLAIN.id, state="Serving", serving_revision=serving)}
    report = PodReport(
        phase="Ready",
        message="",
        catalog=catalog.digest if has_read_it else "earlier",
        policy_id=catalog.policy_id,
        schemas=schemas if last_good else {},
    )
    warming = DeploymentVerdict(namespace="n", name="d", uid="u", state="Warming", serving_revision=serving)
    selected = {ONE: SelectedSchema(AdmittedSpec(gated, []), warming)}
    evaluations = Evaluations([], set())

    verdict = next_verdicts(catalog, selected, [report], evaluations)[ONE]

    assert (verdict.state, verdict.serving_revision, [each.code for each in verdict.findings]) == (
        (SchemaState.REJECTED, serving, ["missing_features"])
        if has_read_it
        else (SchemaState.WARMING, serving, [])
    )
    planned = next_catalog(catalog, Policy(), selected, [report], None, evaluations)
    assert planned.entries[ONE].last_good == last_good
