"""Each format of `spyreform check`, on text that a terminal, GitHub or an XML reader could act on."""

import json
from xml.etree import ElementTree

import pytest

from tests.harness.checking import manifest, quick_check, write
from tests.harness.manifests import closed_object

pytestmark = pytest.mark.slow

FILE = "new/a,b: 100%.yaml"
FIELD = "[red]<é>&\x1b[2J\n::error::50%"
SHOWN = r"[red]<é>&\x1b[2J\n::error::50%"


def with_field(*values):
    return f"description: Edited.\njsonSchema: |\n  {json.dumps(closed_object(**{FIELD: {'enum': values}}))}"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    files = {
        "old/edited.yaml": manifest("edited", with_field("a")),
        "old/gone.yaml": "# Unused.\n" + manifest("gone", "choice: [a]"),
        "new/0.yaml": manifest("fine", "choice: [a]"),
        FILE: manifest("edited", with_field("a", "b")),
    }
    folder = write(tmp_path_factory.mktemp("formats"), files)

    def run(format):
        done = quick_check("new", "--against=old", f"--format={format}", cwd=folder)
        assert (done.returncode, done.stderr) == (1, "")
        return done.stdout

    return run


def test_text(report):
    fine, edited, place, message, fix, gone, gone_place, *_, summary = report("text").splitlines()

    assert fine.startswith("Full default/fine@")
    assert edited.startswith("Breaking default/edited@")
    assert place == f"  {FILE}:7: error [breaking_change] /properties/{SHOWN}/enum"
    assert message.startswith("    Breaks clients of revision")
    assert fix.startswith("    Publish the change under a new name")
    assert (gone, gone_place) == ("Deleted default/gone", "  old/gone.yaml:2: error [schema_deleted]")
    assert summary == "1 Full, 0 Partial, 0 rejected, 1 breaking, 1 deleted"


def test_json(report):
    document = json.loads(report("json"))

    fine, edited = document["schemas"]
    assert (fine["accepted"], fine["compatible"]) == (True, None)
    assert (edited["accepted"], edited["compatible"], edited["enforcement"]) == (False, False, "Full")
    assert [each["pointer"] for each in edited["findings"]] == [f"/properties/{FIELD}/enum"]
    assert [(each["name"], each["file"], each["accepted"]) for each in document["deleted"]] == [
        ("gone", "old/gone.yaml", False)
    ]


def test_github(report):
    error, deletion, _ = report("github").splitlines()

    assert error.startswith(
        "::error file=new/a%2Cb%3A 100%25.yaml,line=7,title=default/edited breaking_change::"
        f"/properties/{SHOWN}25/enum: Breaks clients"
    )
    assert deletion.startswith("::error file=old/gone.yaml,line=2,title=default/gone schema_deleted::")


def test_junit(report):
    [suite] = ElementTree.fromstring(report("junit"))

    fine, edited, gone = suite
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert (fine.get("name"), list(fine)) == ("fine", [])
    assert edited.find("failure").get("type") == "breaking_change"
    assert edited.find("failure").text.startswith(f"{FILE}:7: [breaking_change] /properties/{SHOWN}/enum")
    assert gone.find("failure").get("type") == "schema_deleted"
