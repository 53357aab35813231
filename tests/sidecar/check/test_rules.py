"""`spyreform check` on schemas with rules."""

import pytest

from tests.harness.checking import by_name, manifest, quick_check, write

NUMBERS = """
jsonSchema: '{"type": "array", "items": {"type": "integer"}, "maxItems": 3}'
"""
SORTED = NUMBERS + "validations:\n- name: sorted\n  rule: self.isSorted()\n"
SPECS = {
    "good": SORTED + "examples: {valid: ['[1, 2]'], invalid: ['[2, 1]']}",
    "misspelt": SORTED + "- name: positive\n  rule: |\n    size(self) > 0 &&\n    self.al(x, x > 0)",
    "repeated": SORTED + "- name: sorted\n  rule: 'true'",
    "bad-example": SORTED + "examples:\n  valid:\n  - '[1]'\n  - '[2, 1]'",
    "only-warned": SORTED + "  action: Warn\nexamples:\n  valid: ['[2, 1]']\n  invalid: ['[3, 1]']",
    "nullable": SORTED.replace('"integer"', '["integer", "null"]'),
    "added": SORTED,
    "dropped": NUMBERS,
    "changed": SORTED.replace("self.", "self.reverse()."),
}
BEFORE = {"added": NUMBERS, "dropped": SORTED, "changed": SORTED}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    files = {
        f"{folder}/{name}.yaml": manifest(name, spec)
        for folder, specs in (("new", SPECS), ("old", BEFORE))
        for name, spec in specs.items()
    }
    folder = write(tmp_path_factory.mktemp("rules"), files)
    return by_name(quick_check("new", "--against=old", "--format=json", cwd=folder))


def errors(row):
    return [each for each in row["findings"] if each["severity"] == "error"]


@pytest.mark.parametrize(
    ("name", "code", "line", "words"),
    [
        ("misspelt", "invalid_rule", 12, "'positive' is not valid at line 2"),
        ("repeated", "invalid_manifest", 9, "the name 'sorted'"),
        ("bad-example", "valid_example_fails", 12, "breaks the rule 'sorted'"),
        ("only-warned", "invalid_example_passes", 12, "examples.invalid[0]"),
        ("dropped", "compatibility_not_proven", 4, "'sorted' is dropped"),
        ("changed", "compatibility_not_proven", 7, "'sorted' is dropped, changed"),
    ],
)
def test_a_fault_is_found_at_its_line(checked, name, code, line, words):
    [finding] = errors(checked[name])

    assert (finding["code"], finding["line"]) == (code, line)
    assert words in finding["message"]


def test_a_rule_that_cannot_pass_for_a_null_is_accepted_with_a_warning(checked):
    [finding] = [each for each in checked["nullable"]["findings"] if each["code"] == "doubtful_rule"]

    assert (finding["severity"], finding["line"]) == ("warning", 7)
    assert "self[*] is null" in finding["message"]
    assert checked["nullable"]["accepted"]


def test_an_example_may_be_invalid_by_a_rule_alone(checked):
    assert errors(checked["good"]) == []


def test_an_added_rule_is_compatible_and_makes_a_new_revision(checked):
    assert errors(checked["added"]) == []
    assert checked["added"]["revision"] != checked["dropped"]["revision"]
