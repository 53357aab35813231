"""Functions of strings, which count in code points."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.regex.matching import matcher

PATTERN_FUNCTIONS = ("matches", ".matches", ".find", ".findAll")

_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

for _kind in ("string", "bytes", "list", "map"):
    overload(f"size({_kind}) int", f"{_kind}:size() int")(lambda meter, value: len(value))


def _search(meter: Meter, text: str, part: str) -> None:
    """At worst, each place in the text is compared with most of the part."""
    meter.read(len(text) + len(text) * min(len(part), len(text)) // 32)


def _within(meter: Meter, text: str, *positions: int) -> None:
    if not all(0 <= position <= len(text) for position in positions):
        raise meter.fail("a position is outside the string")


@overload("string:contains(string) bool")
def _contains(meter: Meter, text: str, part: str) -> bool:
    _search(meter, text, part)
    return part in text


def _has_at_edge(test: Callable[[str, str], bool], meter: Meter, text: str, part: str) -> bool:
    meter.read(len(part))
    return test(text, part)


overload("string:startsWith(string) bool")(partial(_has_at_edge, str.startswith))
overload("string:endsWith(string) bool")(partial(_has_at_edge, str.endswith))


@overload("string:indexOf(string) int", "string:indexOf(string, whole) int")
def _index_of(meter: Meter, text: str, part: str, start: int = 0) -> int:
    _within(meter, text, start)
    _search(meter, text, part)
    return text.find(part, start)


@overload("string:lastIndexOf(string) int", "string:lastIndexOf(string, whole) int")
def _last_index_of(meter: Meter, text: str, part: str, start: int | None = None) -> int:
    _within(meter, text, start or 0)
    _search(meter, text, part)
    return text.rfind(part, 0, None if start is None else start + len(part))


@overload("string:charAt(whole) string")
def _char_at(meter: Meter, text: str, position: int) -> str:
    meter.spend(3)
    _within(meter, text, position)
    return text[position : position + 1]


@overload("string:substring(whole) string", "string:substring(whole, whole) string")
def _substring(meter: Meter, text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else end
    _within(meter, text, start, end, end - start)
    meter.read(30 + end - start)
    return text[start:end]


def _rewritten(rewrite: Callable[[str], str], meter: Meter, text: str) -> str:
    meter.read(len(text))
    return rewrite(text)


def _recased(change: Callable[[bytes], bytes], text: str) -> str:
    """In bytes, only ASCII has a case."""
    return change(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


overload("string:lowerAscii() string")(partial(_rewritten, partial(_recased, bytes.lower)))
overload("string:upperAscii() string")(partial(_rewritten, partial(_recased, bytes.upper)))
overload("string:trim() string")(partial(_rewritten, lambda text: text.strip(_SPACE)))
overload("string:reverse() string")(partial(_rewritten, lambda text: text[::-1]))


@overload("string:replace(string, string) string", "string:replace(string, string, whole) string")
def _replace(meter: Meter, text: str, old: str, new: str, most: int = -1) -> str:
    _search(meter, text, old)
    count = text.count(old) if most < 0 else min(most, text.count(old))
    meter.read(count * (1 + len(new)))
    return text.replace(old, new, count)


@overload("string:split(string) list<string>", "string:split(string, whole) list<string>")
def _split(meter: Meter, text: str, separator: str, most: int = -1) -> list[str]:
    _search(meter, text, separator)
    count = text.count(separator) + 1 if separator else len(text)
    count = count if most < 0 else min(most, count)
    meter.spend(2 * count)
    if count == 0:
        return []
    return text.split(separator, count - 1) if separator else [*text[: count - 1], text[count - 1 :]]


@overload("list:join() string", "list:join(string) string")
def _join(meter: Meter, items: list[Any], separator: str = "") -> str:
    meter.spend(3 + len(items))
    if not all(isinstance(item, str) for item in items):
        raise meter.fail("join takes a list of strings")
    meter.read(sum(map(len, items)) + len(items) * len(separator))
    return separator.join(items)


@overload("matches(string, string) bool", "string:matches(string) bool")
def _matches(meter: Meter, text: str, pattern: str) -> bool:
    return matcher(meter, pattern).matches(meter, text)


@overload("string:find(string) string")
def _find(meter: Meter, text: str, pattern: str) -> str:
    return next(matcher(meter, pattern).find_all(meter, text), "")


@overload("string:findAll(string) list<string>", "string:findAll(string, whole) list<string>")
def _find_all(meter: Meter, text: str, pattern: str, most: int = -1) -> list[str]:
    found = matcher(meter, pattern).find_all(meter, text)
    return list(islice(found, None if most < 0 else min(most, len(text) + 1)))
