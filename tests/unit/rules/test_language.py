"""What expressions come to."""

# ruff: noqa: E501

import pytest

from spyreform.constraint import Constraint, Kind
from spyreform.rules import Expression, parse_answer
from tests.harness.rules import ADDS_UP, INVOICE, failure, invoice

TRUE = r"""
0.1 + 0.2 == 0.3 && 1.0 / 3.0 * 3 == 1 && 1.10 == 1.1 && 1e2 == 100
2 == 2.0 && 2 * 1.5 == 3 && 2 in [2.0] && [1, 2][1.0] == 2 && {1: 'a'}[1.0] == 'a'
7 / 2 == 3 && -7 / 2 == -3 && 7 / 2.0 == 3.5 && -7 % 2 == -1 && 1.15 % 0.05 == 0
123456789012345678901234567890 + 1 > 123456789012345678901234567890 && 0x10 == 16u
dyn(true) != 1 && !(dyn(1) in [true]) && size({true: 1, 1: 2}) == 2 && size([1, 1.0, true].distinct()) == 2
math.round(2.675, 2) == 2.68 && math.round(-0.5) == -1 && math.roundHalfEven(2.665, 2) == 2.66
math.abs(-0.5) == 0.5 && math.ceil(1.2) == 2 && math.floor(-1.2) == -2 && math.sqrt(0.25) == 0.5
math.least(2, 1.5, 3) == 1.5 && math.greatest([1, 2]) == 2
int(-1.9) == -1 && int('12') == 12 && double('0.1') * 3 == 0.3 && string(2.50) == '2.5' && bool('true')
type(1) == int && type('') == string && type(1.0) == double && type(null) == null_type
size('né👍') == 3 && size(bytes('é')) == 2 && '👍a'.indexOf('a') == 1 && '👍a'.charAt(1) == 'a'
'ÀB'.lowerAscii() == 'Àb' && 'àb'.upperAscii() == 'àB' && ' a\n'.trim() == 'a' && 'ab'.reverse() == 'ba'
'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'ab'.split('') == ['a', 'b'] && ['a', 'b'].join('-') == 'a-b'
'aaa'.replace('a', 'b', 2) == 'bba' && 'abc'.substring(1, 2) == 'b' && 'aba'.lastIndexOf('a') == 2
'abc'.contains('b') && 'abc'.startsWith('a') && 'abc'.endsWith('c') && '\x41\u00e9' == "Aé" && r'\d' == '\\d'
'%s: %.2f, %d%%'.format([['a'], 1.5, 3]) == '[a]: 1.50, 3%' && strings.quote('"') == '"\\""'
'%e %x %b'.format([1052.032911275, 'a', true]) == '1.052033e+03 61 1'
'INV-12'.matches('^[A-Z]{3}-\\d+$') && !'a\n'.matches('^a$') && 'Ab'.matches('(?i)^aB$') && !'٣'.matches(r'\d')
'Ω'.matches(r'^\p{Greek}$') && 'é'.matches(r'\pL') && 'a1'.matches('^[[:alnum:]]+$') && 'a+'.matches(r'\Qa+\E')
'a 12 b 3'.find('[0-9]+') == '12' && 'a 12 b 3'.findAll('[0-9]+') == ['12', '3'] && 'a'.find('b') == ''
[0.1, 0.2].sum() == 0.3 && [].sum() == 0 && [2, 1.5].min() == 1.5 && ['a', 'b'].max() == 'b'
[1, 1, 2].isSorted() && ![2, 1].isSorted() && [1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2
[2, 1].sort() == [1, 2] && ['bb', 'a'].sortBy(s, size(s)) == ['a', 'bb'] && [1, 2, 3].slice(1, 2) == [2]
[[1], [2, [3]]].flatten() == [1, 2, [3]] && lists.range(2) == [0, 1] && [1, 2].reverse() == [2, 1]
sets.contains([1, 2], [2.0]) && sets.equivalent([1, 1], [1]) && !sets.intersects([[1]], [[2]])
[1, 2].all(x, x > 0) && [1, 2].exists(x, x > 1) && ![1, 2].exists_one(x, x > 0) && [].all(x, false)
[1, 2].map(x, x > 1, x * 2) == [4] && [1, 2].filter(x, x > 1) == [2] && {'a': 1}.all(k, k == 'a')
[5, 6].all(i, x, x == i + 5) && {'a': 1}.transformMap(k, v, v + 1) == {'a': 2}
['a'].transformMapEntry(i, x, {x: i}) == {'a': 0} && [1].all(x, [2].all(x, x == 2) && x == 1)
cel.bind(x, 2, x * x == 4) && [[1]].all(sets, sets.size() == 1)
{'a': 1}.?b.orValue(2) == 2 && [1][?3].or(optional.of(1)).value() == 1 && [?optional.none(), 1] == [1]
{'a': {'b': 1}}.?a.b.optMap(x, x + 1) == optional.of(2) && ![].first().hasValue()
(1 / 0 == 1 || true) && !(1 / 0 == 1 && false) && [0, 1].exists(x, 1 / x == 1) && (true ? true : 1 / 0 == 1)
timestamp('2024-03-01') - timestamp('2024-02-28') == duration('48h') && duration('P1DT1H') == duration('25h')
timestamp('2024-01-01T01:00:00+01:00') == timestamp('2024-01-01T00:00:00Z') // the same instant
timestamp('2024-01-01').getDayOfWeek() == 1 && timestamp('2024-07-01').getHours('Europe/Paris') == 2
string(timestamp(0) + duration('1.5s')) == '1970-01-01T00:00:01.5Z' && duration('90m').getHours() == 1
[duration('1h'), duration('30m')].sum() == duration('1h30m') && base64.encode(b'a') == 'YQ=='
isURL('https://a.example/x') && !isURL('a.example') && url('https://a.example:8/x?q=1').getHostname() == 'a.example'
url('https://[::1]:8/a b?q=1&q=2').getQuery() == {'q': ['1', '2']} && url('/a b').getEscapedPath() == '/a%20b'
isIP('192.0.2.1') && !isIP('192.0.2.01') && ip('::1').isLoopback() && ip('2001:db8::1').family() == 6
cidr('192.0.2.0/24').containsIP('192.0.2.7') && !isCIDR('192.0.2.0') && string(cidr('192.0.2.9/24').masked()) == '192.0.2.0/24'
isQuantity('500m') && quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1k').add(1).asInteger() == 1001
"""


@pytest.mark.parametrize("rule", TRUE.strip().splitlines())
def test_it_holds_and_its_opposite_does_not(rule):
    assert failure(rule) is None
    assert failure(f"!({rule}\n)") == "it is false"


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("1.0 / 0.0 > 0", "divides by zero"),
        ("[1][1] == 1", "outside a list of 1"),
        ("[1][0 - 1] == 1", "outside a list of 1"),
        ("[1][0.5] == 1", "0.5 is not a whole number"),
        ("[].max() > 0", "empty list"),
        ("self.a == 1", "null has no field a"),
        ("self > 1", "have no order"),
        ("self + 1 == 1", "+ does not take null and int"),
        ("self", "neither true nor false"),
        ("timestamp('2024-02-' + '30') > timestamp(0)", "is not a date"),
        ("'a'.matches('(' + '')", "lacks a )"),
        ("[0, 1].all(x, 1 / x == 1)", "divides by zero"),
    ],
)
def test_an_error_is_a_failure_with_its_reason(rule, reason):
    assert reason in failure(rule)


def test_money_adds_up_to_the_last_digit():
    assert failure(ADDS_UP.rule, invoice(0.3), INVOICE) is None
    assert failure(ADDS_UP.rule, invoice(0.1 + 0.2), INVOICE) == "it is false"


@pytest.mark.parametrize("spelling", ["7", "7.0", "70e-1"])
def test_the_schema_and_not_the_spelling_decides_how_a_number_divides(spelling):
    assert failure("self / 2 == 3.5", spelling, {"type": "number"}) is None
    assert failure("self / 2 == 3.5", spelling, {}) is None
    assert failure("self / 2 == 3", spelling, {"type": "integer"}) is None


@pytest.mark.parametrize(
    "rule",
    [
        # As text, it would come before the day of issue.
        "self.paid > self.issued && [self.issued, self.paid].isSorted()",
        "self.paid - self.issued == duration('1h') && self.issued + duration('1h') == self.paid",
        "timestamp(self.issued) < self.paid && self.issued.getFullYear() == 2024",
        "self.issued == '2024-03-02' && self.issued.startsWith('2024') && self.issued >= '2024-01-01'",
        "self.paid > '2024-03-02T00:00:00Z' && '2024-03-02' < self.paid && self.paid != 'never'",
        "self.paid == '2024-03-02T01:00:00.000Z' && self.paid in ['2024-03-02T01:00:00Z']",
        "sets.contains(['2024-03-02T01:00:00Z'], [self.paid]) && size([self.issued, '2024-03-02'].distinct()) == 1",
        "self.issued + 'Z' == '2024-03-02Z' && sets.contains(['2024-03-02'], [self.issued])",
    ],
)
def test_a_string_with_a_format_of_time_is_both_a_time_and_text(rule):
    assert failure(rule, invoice(issued="2024-03-02", paid="2024-03-01T23:00:00-02:00"), INVOICE) is None


LEASE = {
    "properties": {
        "rent": {"type": "number"},
        "discount": {"type": ["number", "null"]},
        "from": {"type": "string", "format": "date"},
        "term": {"type": "string", "format": "duration"},
        "notice": {"type": "string", "format": "duration"},
        "repairs": {"type": "array", "items": {"$ref": "#/$defs/repair"}},
        "notes": {},
    },
    "$defs": {
        "repair": {
            "properties": {
                "price": {"type": "number"},
                "count": {"type": "integer"},
                "took": {"type": "string", "format": "duration"},
                "done": {"type": "string", "format": "date"},
            }
        }
    },
}
NEW_LEASE = (
    '{"rent": 19.99, "from": "2024-01-31", "term": "P2M", "notice": "P45D", "repairs": [], "notes": []}'
)


@pytest.mark.parametrize(
    "rule",
    [
        "self.repairs.map(r, r.price).sum() + self.rent * 3 == 59.97",
        "(self.repairs.map(r, r.price * r.count).sum() + 5) / 2 == 2.5",
        "(self.repairs.map(r, r.count * 2).sum() + 5) / 2 == 2",
        "(self.notes.sum() + 5) / 2 == 2.5",
        "self.repairs.map(r, r.took).sum() <= duration('8h')",
        "(self.rent > 0 ? [] : self.repairs.map(r, r.took) + []).sum() == duration('0s')",
        "self.from + self.repairs.map(r, r.done - self.from).sum() == self.from",
    ],
)
def test_the_sum_of_no_items_is_the_zero_of_their_type(rule):
    assert failure(rule, NEW_LEASE, LEASE) is None


@pytest.mark.parametrize(
    "amount",
    [
        "self.?discount.orValue(75)",
        "(has(self.discount) ? self.discount : 75)",
        "math.greatest(self.rent, 75)",
        "{'full': 75, 'reduced': 8.1}['full']",
        "([self.rent, 70].max() + 5)",
    ],
)
def test_an_int_that_stands_in_for_a_double_divides_as_one(amount):
    assert failure(f"{amount} / 100 == 0.75", NEW_LEASE, LEASE) is None


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("self.term < self.notice", "months or years"),
        ("self.term <= self.term", "months or years"),
        ("self.from + self.term > self.from", "months or years"),
        ("self.from + 'P3D' > self.from", "is not a date"),
        ("self.notice > string(100) + 'd'", "is not a duration"),
    ],
)
def test_a_time_is_never_ordered_as_text(rule, reason):
    assert reason in failure(rule, NEW_LEASE, LEASE)


def test_a_duration_in_months_is_still_text():
    rule = "self.term in ['P1M', 'P2M'] && self.term != self.notice && sets.contains(['P2M'], [self.term])"

    assert failure(f"{rule} && self.term.endsWith('M') && self.notice == '1080h'", NEW_LEASE, LEASE) is None


def test_null_counts_as_absent_as_in_kubernetes():
    rule = "!has(self.note) && self.?note.orValue('none') == 'none'"

    assert failure(rule, invoice(), INVOICE) is None
    assert failure(f"{rule} && self.note == null && 'note' in self", invoice(note=None), INVOICE) is None
    assert "the field note is missing" in failure("self.note == null", invoice(), INVOICE)


def test_a_field_whose_name_is_no_identifier_has_three_spellings():
    rule = "self['unit-price'] == 1 && self.`unit-price` == 1 && self.unit__dash__price == 1"

    assert failure(rule, '{"unit-price": 1}', {"properties": {"unit-price": {}}}) is None


def test_self_is_the_text_of_an_answer_that_is_not_json():
    digits = Constraint(kind=Kind.REGEX, text="[0-9]+")

    assert Expression("self == '12' && int(self) < 13", digits).failure(parse_answer("12", digits)) is None


@pytest.mark.parametrize("text", ["{", "NaN", "1e999999999", "[" * 100_000])
def test_what_is_not_a_valid_answer_is_a_value_error(text):
    with pytest.raises(ValueError):
        failure("true", text)
