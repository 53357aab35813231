"""Types that Pydantic validates, each with JSON values that it accepts, and some that it refuses."""

import dataclasses
import enum
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Interface, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar
from uuid import UUID

import pydantic as p
from annotated_types import Gt, Interval, Len
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

Item = TypeVar("Item")
KEEP = p.AfterValidator(lambda value: value)
ID = "123e4567-e89b-42d3-a456-426614174000"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Plain(enum.Enum):
    ONE = 1
    TWO = "two"


class Country(enum.StrEnum):
    NORWAY = "NO"
    CODE = "010"


class Rights(enum.Flag):
    READ = 1
    RUN = 4


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"


class Lizard(BaseModel):
    kind: Literal["lizard"]


class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")
    first_name: bool
    last_name: bool = Field(default=True, validation_alias="surname", serialization_alias="surname")


class Paths(BaseModel):
    city: bool = Field(validation_alias=AliasPath("address", "city"))
    second: int = Field(validation_alias=AliasPath("address", "lines", 1))
    last: int = Field(default=0, validation_alias=AliasPath("scores", -1))


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: bool = Field(validation_alias=AliasChoices("name", "title"))
    size: int = Field(default=0, validation_alias=AliasChoices(AliasPath("box", "size"), "size", "length"))


class Configured(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_min_length=2, str_max_length=4)
    text: str


class Backtracking(BaseModel):
    model_config = ConfigDict(regex_engine="python-re")
    text: str = Field(pattern=r"\A(?!b)(?P<word>[a-c]{,3})\Z")


class Encoded(BaseModel):
    model_config = ConfigDict(val_json_bytes="hex", ser_json_bytes="hex")
    data: bytes = Field(max_length=2)


class Extras(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int]
    name: bool


class Tree(BaseModel):
    weight: float = float("inf")
    children: list["Tree"] = []

    @p.field_serializer("weight")
    def _finite(self, weight):
        return min(weight, 1e300)


class Page(BaseModel, Generic[Item]):
    items: list[Item]


class Movie(TypedDict):
    year: Annotated[int, Field(ge=1888)]
    shown: NotRequired[p.NaiveDatetime]


@dataclasses.dataclass
class Box:
    width: p.PositiveInt
    area: int = dataclasses.field(init=False, default=0)


class Point(NamedTuple):
    x: int
    y: int = 0


def text(pattern, flags=None):
    return Annotated[str, Field(pattern=pattern if flags is None else re.compile(pattern, flags))]


def decimal(**constraints):
    return Annotated[Decimal, Field(**constraints)]


def keys(type):
    return dict[type, bool]


NAIVE, AWARE = "2026-03-01T09:30:00", "2026-03-01T09:30:00+02:00"
Pet = Annotated[Cat | Dog, Field(discriminator="kind")]

TYPES = {
    "naive": (p.NaiveDatetime, [NAIVE, "2024-02-29T23:59:59.5"], [AWARE, "2026-02-29T00:00:00"]),
    "aware": (p.AwareDatetime, [AWARE], [NAIVE, "0000-01-01T00:00:00Z", "2016-12-31T23:59:60Z"]),
    "datetime": (datetime, [NAIVE, AWARE], ["0000-02-29T00:00:00", "soon"]),
    "time": (time, ["09:30:00", "09:30:00.25Z"], ["24:00:00"]),
    "date": (date, ["0001-01-01", "2026-03-01"], ["0000-01-01"]),
    "date_range": (
        Annotated[date, Field(gt=date(2019, 12, 31), le=date(2026, 3, 15))],
        ["2020-01-01", "2026-03-15"],
        ["2019-12-31", "2026-03-16", "2021-02-30"],
    ),
    "date_from": (Annotated[date, Field(ge=date(2020, 6, 10))], ["2020-06-10"], ["2020-06-09"]),
    "timedelta": (timedelta, ["PT1.5S", "-P1DT2H", "PT1H5S", "P1Y2D"], ["P9999999999D", "P"]),
    "money": (
        decimal(max_digits=10, decimal_places=2),
        ["1250.00", 19.99, "-99999999.99", 3],
        ["$1,250.00", "1.005", 1.005, 100_000_000, ""],
    ),
    "decimal": (Decimal, ["0.1234567890123456789", 1e-9], ["NaN", "ten"]),
    "digits": (decimal(max_digits=3), ["999", "9.99", 0.001], ["1000", 99.99, "0.0001"]),
    "many_digits": (decimal(max_digits=20, decimal_places=2), ["9" * 18 + ".99", 12.5], ["1" + "0" * 18]),
    "share": (decimal(max_digits=2, decimal_places=2), ["0.25", 0.5], ["1.00", "0", 0]),
    "price": (decimal(gt=0, le=Decimal("99.5")), ["0.001", "99.50", 5], ["0.00", "-1", "99.51", 0]),
    "debt": (decimal(ge=-20, lt=Decimal("-0.25"), decimal_places=1), ["-0.3", "-20.0"], ["-0.2", "-20.1"]),
    "nickels": (decimal(multiple_of=Decimal("0.05"), ge=0, le=9), ["1.15", "2", 0.1], ["1.12", 1.12]),
    "fraction": (Fraction, ["1/3", 0.5], ["1/0", "a"]),
    "complex": (complex, ["1+2j", "3j"], ["i"]),
    "int_keys": (keys(int), [{"-12": True}], [{"a": True}, {"1.5": True}]),
    "ranged_keys": (
        keys(Annotated[int, Interval(ge=7, lt=120)]),
        [{"7": True, "119": True}],
        [{"120": True}],
    ),
    "float_keys": (keys(float), [{"1.5": True}], [{"a": True}]),
    "decimal_keys": (keys(decimal(max_digits=3, decimal_places=1)), [{"1.5": True}], [{"1.55": True}]),
    "bool_keys": (keys(bool), [{"true": True}], [{"maybe": True}]),
    "int_enum_keys": (keys(Level), [{"1": True}], [{"7": True}, {"LOW": True}]),
    "str_enum_keys": (keys(Country), [{"NO": True, "010": True}], [{"10": True}]),
    "plain_enum_keys": (keys(Plain), [{"two": True}], [{"1": True}]),
    "literal_keys": (keys(Literal["a", "b"]), [{"a": True}], [{"c": True}]),
    "tuple_keys": (keys(tuple[int, int]), [{}], [{"1,2": True}]),
    "union_keys": (keys(int | Literal["all"] | None), [{"1": True, "all": True}], [{"null": True}]),
    "uuid_keys": (keys(UUID), [{ID: True}], [{"a": True}]),
    "date_keys": (keys(date), [{"2026-03-01": True}], [{"a": True}]),
    "pattern_keys": (keys(text("^x-[a-z]+$")), [{"x-a": True}], [{"y": True}]),
    "counter": (Counter[int], [{"1": 2}], [{"a": 2}]),
    "ordered": (OrderedDict[Level, int], [{"2": 2}], [{"3": 2}]),
    "defaults": (defaultdict[int, list[int]], [{"1": [2]}], [{"a": []}]),
    "mapping": (Annotated[Mapping[str, Any], Len(1, 2)], [{"a": [1]}], [{}]),
    "verbose": (text(r"^ [A-F] - [0-9]{2} [ #]? $  # a seat", re.X), ["B-12", "B-12#"], [" B - 12 "]),
    "ignorecase": (text(r"^[a-f]é[^x]$", re.I), ["AÉy", "aéY"], ["aéX", "géy"]),
    "dotall": (text(r"^a.b$", re.S), ["a\nb"], ["ab"]),
    "multiline": (text(r"^ab$", re.M), ["x\nab\ny", "ab"], ["xab"]),
    "ascii": (text(r"^\w\s\W$", re.A), ["a é"], ["é é", "a\xa0é"]),
    "inline_flags": (text(r"(?i)^ab(?-i:c)(?x) d e$"), ["ABcDe"], ["abCde"]),
    "words": (text(r"^\w+ \W$"), ["José !", "東京 €"], ["a é"]),
    "spaces": (text(r"^\S\s.$"), ["a\x85\r"], ["a\ufeffb", "a \n"]),
    "rust": (text(r"\A(?P<a>[[:upper:]&&[^AEIOU]])\x{e9}\pL\d\z"), ["Béж1"], ["Aéж1", "Bé11"]),
    "python": (Backtracking, [{"text": "ab"}, {"text": ""}], [{"text": "ba"}, {"text": "aaaa"}]),
    "stripped": (Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], [" a "], [" "]),
    "stripped_pattern": (
        Annotated[str, StringConstraints(strip_whitespace=True, pattern="^[a-z ]{3}$")],
        ["a b"],
        ["ab "],
    ),
    "configured": (Configured, [{"text": "ab"}], [{"text": "a "}, {"text": "abcde"}]),
    "bytes": (Annotated[bytes, Len(1, 2)], ["ab"], ["éé", ""]),
    "hex": (Encoded, [{"data": "00ff"}], [{"data": "0"}, {"data": "000000"}]),
    "base64": (p.Base64Bytes, ["aGk=", ""], ["a"]),
    "secret": (Annotated[p.SecretStr, Field(min_length=3)], ["abc"], ["ab"]),
    "path": (Path, ["a/b"], [1]),
    "size": (p.ByteSize, ["1.5 GiB", 7], ["1 mile", -1]),
    "uuid": (UUID, [ID], ["a"]),
    "uuid4": (p.UUID4, [ID], [ID.replace("42d3", "12d3")]),
    "http_url": (p.HttpUrl, ["https://example.org:8080/a?b=1"], ["ftp://a.org", "http://a:99999", "http://"]),
    "any_url": (p.AnyUrl, ["mailto:a@b.org", "s3://bucket/key", "file:///a"], ["http:", "a"]),
    "dsn": (p.PostgresDsn, ["postgresql+asyncpg://me:pw@db:5432/app"], ["mysql://db/app"]),
    "hosts": (p.MongoDsn, ["mongodb://db:27017/app"], ["mongodb:///"]),
    "address": (IPv4Address | IPv6Address, ["10.0.0.1", "::1"], ["10.0.0"]),
    "any_address": (p.IPvAnyAddress, ["10.0.0.1", "::1"], ["host"]),
    "interface": (IPv4Interface, ["10.0.0.1/8"], ["10.0.0.1/33"]),
    "flag": (Rights, [0, 5], [2]),
    "set": (set[int], [[1, 1]], [["a"]]),
    "bare_set": (set, [[1, "a", None]], [[[]], [{}]]),
    "sized_set": (Annotated[frozenset[Level], Len(2)], [[1, 2]], [[1, 1]]),
    "sequence": (Annotated[Sequence[int], Len(1, 2)], [[1]], [[], [1, 2, 3]]),
    "deque": (deque[bool], [[True]], [[2]]),
    "tuple": (tuple[int, Country], [[1, "NO"]], [[1]]),
    "late_bound": (Annotated[int, KEEP, Gt(3)], [4], [3]),
    "late_pattern": (Annotated[str, KEEP, Field(pattern="^a+$", max_length=3)], ["aa"], ["b", "aaaa"]),
    "late_decimal": (Annotated[Decimal, KEEP, Field(gt=1, decimal_places=1)], ["1.1"], ["1", "1.11"]),
    "union_bound": (Annotated[int | float | None, Field(gt=2)], [2.5, None], [2]),
    "union_length": (Annotated[str | list[int], Field(min_length=1)], ["a", [1]], ["", []]),
    "tagged": (Pet, [{"kind": "cat"}, {"kind": "puppy"}], [{}, {"lives": 1}, {"kind": "cow"}]),
    "nested_tags": (Annotated[Pet | Lizard, Field(discriminator="kind")], [{"kind": "lizard"}], [{}]),
    "camel": (Camel, [{"firstName": True, "surname": False}], [{"first_name": True}]),
    "paths": (Paths, [{"address": {"city": True, "lines": [0, 1]}}], [{"city": True, "second": 1}]),
    "choices": (Choices, [{"name": True}, {"title": True, "length": 1}], [{}, {"name": True, "title": True}]),
    "extras": (Extras, [{"name": True, "more": 1}], [{"name": True, "more": "a"}]),
    "tree": (Tree, [{"children": [{"weight": 1}]}], [{"children": [1]}]),
    "generic": (Page[Level], [{"items": [1]}], [{"items": [3]}]),
    "typed_dict": (Movie, [{"year": 1999, "shown": NAIVE}], [{"year": 1999, "shown": AWARE}, {}]),
    "dataclass": (Box, [{"width": 1}], [{"width": 0}]),
    "named_tuple": (Point, [[1], [1, 2]], [[], [1, 2, 3]]),
    "root": (p.RootModel[list[p.NaiveDatetime]], [[NAIVE]], [[AWARE]]),
}

Everything = p.create_model("Everything", **{f"{name}_": (type, None) for name, (type, *_) in TYPES.items()})
"""One class, because each import starts a process."""
