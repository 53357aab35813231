"""What `serve` makes of a file while it is being written."""

import json
from types import SimpleNamespace

import pytest

from spyreform_cli.serve.files import WatchedFiles
from spyreform_cli.serve.partial_writes import SETTLE_SECONDS
from tests.harness.checking import manifest
from tests.harness.manifests import deployment

FIRST = manifest("first", "choice:\n- é\n- b")
WHOLE = f"# Generated.\n{FIRST}---\n{manifest('second', 'choice: [c]')}---\n{json.dumps(deployment())}\n"


@pytest.fixture
def clock():
    return SimpleNamespace(now=1.0)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "all.yaml").write_text(WHOLE, encoding="utf-8")
    return tmp_path / "all.yaml"


@pytest.fixture
def files(file, clock):
    return WatchedFiles([file.parent], lambda: clock.now)


def contents(files):
    manifests = files.read()
    return [each.resource for each in manifests.schemas], manifests.deployments


@pytest.mark.slow
def test_a_file_that_is_cut_anywhere_changes_nothing(file, files):
    before = contents(files)

    for length in range(len(WHOLE)):
        file.write_text(WHOLE[:length], encoding="utf-8")
        assert contents(files) == before


@pytest.mark.parametrize(("text", "remaining"), [("", 2), ("\n", 2), (FIRST, 1), ("# None.\n", 0)])
def test_a_shorter_file_counts_once_it_has_stood_unless_it_is_empty(file, files, clock, text, remaining):
    files.read()
    file.write_text(text, encoding="utf-8")
    assert [files.have_changed() for _ in range(3)] == [False, True, False]
    assert len(files.read().schemas) == 2

    clock.now += SETTLE_SECONDS

    assert [files.have_changed() for _ in range(2)] == [remaining != 2, False]
    assert len(files.read().schemas) == remaining


def test_an_ordinary_edit_counts_at_once(file, files):
    files.read()

    file.write_text(WHOLE.replace("  - b\n", ""), encoding="utf-8")

    assert files.read().schemas[0].resource.spec.choice == ["é"]
