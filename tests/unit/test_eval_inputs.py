"""What `spyreform eval` reads before it sends anything, and its arithmetic."""

import json

import pytest

from spyreform.constraint import Constraint, Kind
from spyreform_cli.api_client import ApiReply
from spyreform_cli.errors import CliError
from spyreform_cli.eval.case_files import read_cases
from spyreform_cli.eval.statistics import mcnemar_p_value, wilson_interval
from tests.harness.evaluating import evaluate, write_schema

ANY = Constraint(kind=Kind.JSON, text="{}")
GOOD = '{"name": "a", "prompt": "Go", "expect": {"n": 1}}'
# No test here gets as far as a request.
URL = "--url=http://127.0.0.1:0/v1"


def cases_in(folder, content, constraint=ANY):
    (file := folder / "cases.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cases(file, constraint)


def test_a_file_is_read_as_editors_and_exports_write_it(tmp_path, capsys):
    lines = [
        '\ufeff{"name": 7, "prompt": "a\u2028b", "expect": {"n": 0.10000000000000000001}, "source": "mail"}',
        " ",
        '{"prompt": null, "messages": [{"role": "user", "content": "Go"}], "expect": "n: 2", "assert": null}',
    ]

    first, second = cases_in(tmp_path, "\r\n".join(lines))

    assert (first.case.name, first.case.prompt, second.case.name) == ("7", "a\u2028b", "line-3")
    assert first.mismatch('{"n": 0.1}').summary == "/* differs"
    assert second.mismatch('{"n": 2}') is None
    assert "ignored: source." in capsys.readouterr().err


def test_a_table_may_have_empty_cells_and_a_column_called_message(tmp_path):
    row = {
        "name": "",
        "prompt": "Go",
        "messages": "",
        "expect": "",
        "assert": "self == 1",
        "message": "Mail 7",
    }

    [grader] = cases_in(tmp_path, json.dumps(row))

    assert (grader.case.name, grader.mismatch("1")) == ("line-1", None)


@pytest.mark.parametrize(("label", "text"), [(42, "42"), (True, "true"), ("", "")])
def test_a_text_constraints_label_need_not_be_quoted(tmp_path, label, text):
    line = json.dumps({"prompt": "Go", "expect": label})

    [grader] = cases_in(tmp_path, line, Constraint(kind=Kind.REGEX, text=".*"))

    assert grader.mismatch(text) is None and grader.mismatch("other")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{GOOD}\n\n{GOOD},\n", ":3: The JSON is broken at column 50"),
        (f"{GOOD}\n{GOOD}", ":2: The case 'a' is also on line 1"),
        ('{"prompt": "Go", "expected": {}}', ":1: 'expected' is not a field of a case. Did you mean expect?"),
        ('{"prompt": "Go", "expect": {}, "assertions": []}', "Did you mean assert?"),
        ('{"input": "Go", "expect": {}}', "Did you mean prompt?"),
        ('{"prompt": "Go"}', ":1: The case 'line-1' does not say what a right answer is"),
        (
            '{"prompt": "Go", "expect": "{\\"n\\": }"}',
            ":1: The case 'line-1' has an expect that cannot be read",
        ),
        ('{"prompt": "Go", "expect": {"n": NaN}}', "NaN is not a JSON value"),
        ('{"messages": [{"role": "tool", "content": ""}], "expect": {}}', ":1: messages.0.role: "),
        ('"Go"', ":1: A case is an object"),
        (f"[{GOOD}]", "This is a JSON list"),
        (json.dumps(json.loads(GOOD), indent=2), "spans several lines"),
        (GOOD.encode("utf-16"), ":1: This is not UTF-8 text"),
        ("\n", "holds no case"),
        ("x\n" * 13, "3 more lines have faults"),
    ],
)
def test_a_bad_line_is_named(tmp_path, content, cause):
    with pytest.raises(CliError, match=r"^\S*cases\.jsonl:") as raised:
        cases_in(tmp_path, content)
    assert cause in str(raised.value)


async def test_what_stops_a_run_before_it_begins_is_named(tmp_path):
    async def cause(*arguments):
        result = await evaluate(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    file, bare = write_schema(tmp_path, "a"), write_schema(tmp_path, name="bare")
    assert "--url URL" in await cause(file)
    assert "is not a URL" in await cause(file, "--url=localhost")
    assert "as --against" in await cause(file, URL, URL)
    assert "No schema has cases" in await cause(bare, URL)
    assert "no schema triag, but default/bare, default/triage" in await cause(tmp_path, URL, "--schema=triag")
    assert "Choose it with --schema" in await cause(tmp_path, URL, f"--cases={file}")
    assert "gone: No such file" in await cause(file, URL, f"--cases={tmp_path / 'gone'}")
    assert "cannot be written" in await cause(file, URL, f"--save={tmp_path / 'gone/run.json'}")
    assert "This is not a run (schemas: " in await cause(file, URL, f"--against={file}")
    assert "runs nothing" in await cause(file, f"--saved={file}")
    unreadable = write_schema(tmp_path, {"name": "x", "prompt": "Go", "expect": "{a"}, name="unreadable")
    assert "unreadable.yaml:1: The case 'x' has an expect" in await cause(unreadable, URL)
    invalid = write_schema(tmp_path, "a", name="invalid", jsonSchema="type: thing")
    assert "invalid.yaml:1: /type: This is not valid JSON Schema" in await cause(invalid, URL)


def test_the_interval_is_wilsons():
    # The first is an example in Newcombe's comparison of seven methods (1998).
    assert wilson_interval(81, 263) == (25.53, 36.62)
    assert (wilson_interval(10, 10), wilson_interval(0, 10)) == ((72.25, 100), (0, 27.75))


def test_the_chance_of_a_split_is_that_of_coin_tosses():
    assert [mcnemar_p_value(*split) for split in ((0, 0), (6, 0), (1, 9), (3, 3))] == [
        1,
        2 / 64,
        22 / 1024,
        1,
    ]
    assert 0 < mcnemar_p_value(5000, 5300) < 0.01


def test_retry_after_is_seconds_or_a_date():
    def seconds(header):
        return ApiReply(429, {"Retry-After": header}, b"").retry_after

    assert [seconds(each) for each in ("3", "-1", "soon", "Sun, 06 Nov 1994 08:49:37 GMT")] == [3, 0, None, 0]
    assert seconds("Fri, 31 Dec 9999 23:59:59 GMT") > 3600
