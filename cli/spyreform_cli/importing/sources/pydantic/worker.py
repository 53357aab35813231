"""Describes a Python class. It runs under the class's own Python, without Spyreform.

Pydantic's JSON Schema leaves out much of what its validator checks. That is added under `x-pydantic`, for
`keywords` to restate.
"""

from __future__ import annotations

import importlib
import inspect
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, Flag
from functools import partial, reduce
from pathlib import Path
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema, WithJsonSchema
from pydantic_core import SchemaValidator, core_schema, to_jsonable_python

FACTS = "x-pydantic"

_BOUNDS = ("gt", "ge", "lt", "le")
_NUMERIC = (*_BOUNDS, "multiple_of", "max_digits", "decimal_places")
_TIGHTER = dict.fromkeys(("gt", "ge", "min_length"), max) | dict.fromkeys(
    ("lt", "le", "max_length", "max_digits", "decimal_places"), min
)
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}
_WRAPPED = ("schema", "json_schema", "lax_schema")
_NOT_FOR_JSON = {"serialization", "metadata", "default", "computed_fields", "python_schema", "strict_schema"}
_RESTATED = re.compile(
    r"(collections|ipaddress|operator)\.|pydantic\..*(_Base\w*Url|path_validator|Secret|ByteSize|EncodedBytes"
    r"|(defaultdict|deque|address|interface)_validator|IPvAny(Address|Interface)|enum|_apply_constraint_with"
    r"|init_private_attributes)"
)
"""The functions of Pydantic's own types that check nothing more than the schema will."""


class _Generator(GenerateJsonSchema):
    definitions_of_core: list[Any] = []

    def definitions_schema(self, schema: Any) -> Any:
        self.definitions_of_core = [*self.definitions_of_core, *schema["definitions"]]
        return super().definitions_schema(schema)

    def str_schema(self, schema: Any) -> Any:
        config = self._config.config_dict
        facts = {
            name: schema.get(name, config.get(f"str_{name}"))
            for name in ("strip_whitespace", "min_length", "max_length", "ascii_only")
        }
        if (pattern := schema.get("pattern")) is not None:
            engine = schema.get("regex_engine", config.get("regex_engine"))
            facts |= {"pattern": pattern, "dialect": "python" if engine == "python-re" else "rust"}
        if isinstance(pattern, re.Pattern):
            flags = "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag)
            facts |= {"pattern": pattern.pattern, "dialect": "python", "flags": flags}
        return (
            _described("str", facts)
            if any(each is not None for each in facts.values())
            else {"type": "string"}
        )

    def bytes_schema(self, schema: Any) -> Any:
        encoding = self._config.config_dict.get("val_json_bytes", "utf8")
        return _described("bytes", _picked(schema, "min_length", "max_length") | {"encoding": encoding})

    def _temporal(self, schema: Any) -> Any:
        return _described(schema["type"], _picked(schema, *_BOUNDS, "tz_constraint", "now_op"))

    def _numeric(self, schema: Any) -> Any:
        return _described(
            schema["type"], {name: str(each) for name, each in _picked(schema, *_NUMERIC).items()}
        )

    def _url(self, schema: Any) -> Any:
        facts = _picked(schema, "allowed_schemes", "host_required", "max_length")
        return _described("url", facts | ({"host_required": True} if "multi" in schema["type"] else {}))

    def _set(self, schema: Any) -> Any:
        array = self.list_schema(schema)
        if not array.get("items"):
            # A list or a dict has no hash.
            array["items"] = {"type": ["string", "number", "boolean", "null"]}
        # Pydantic takes repeated items, and counts them once.
        return array | {"uniqueItems": True} if schema.get("min_length", 0) > 1 else array

    def _dict(self, schema: Any) -> Any:
        keys = schema.get("keys_schema", core_schema.any_schema())
        without_keys: Any = {name: each for name, each in schema.items() if name != "keys_schema"}
        facts = {"type": "dict", "refused_keys": self._refused_keys(keys)}
        return super().dict_schema(without_keys) | {"propertyNames": self.generate_inner(keys), FACTS: facts}

    date_schema = time_schema = datetime_schema = timedelta_schema = _temporal
    decimal_schema = fraction_schema = complex_schema = _numeric
    url_schema = multi_host_url_schema = _url
    set_schema = frozenset_schema = _set
    dict_schema = frozendict_schema = ordered_dict_schema = counter_schema = _dict

    def _refused_keys(self, keys: Any) -> list[str]:
        """Whether a listed value is read from a key depends on its class, so Pydantic is asked."""
        referred = [each.get("schema_ref") for _, each in _nodes(keys, "")]
        nodes = _nodes([keys, *(each for each in self.definitions_of_core if each["ref"] in referred)], "")
        listed = [one for _, each in nodes for one in each.get("members", each.get("expected", ()))]
        values = [each.value if isinstance(each, Enum) else each for each in listed]
        texts = [json.dumps(to_jsonable_python(each)) for each in values if not isinstance(each, str)]
        if texts:
            mapping = core_schema.dict_schema(keys)
            validator = SchemaValidator(core_schema.definitions_schema(mapping, self.definitions_of_core))
        for text in list(texts):
            with suppress(pydantic.ValidationError):
                validator.validate_json(json.dumps({text: None}))
                texts.remove(text)
        return texts

    def uuid_schema(self, schema: Any) -> Any:
        return {"type": "string", "format": f"uuid{schema.get('version') or ''}"}

    def enum_schema(self, schema: Any) -> Any:
        facts = {FACTS: {"type": "flag"}} if issubclass(schema["cls"], Flag) else {}
        return super().enum_schema(schema) | facts

    def json_schema(self, schema: Any) -> Any:
        return super().json_schema(schema) | {FACTS: {"type": "json"}}

    def is_subclass_schema(self, schema: Any) -> Any:
        return self.handle_invalid_for_json_schema(schema, f"type[{schema['cls'].__name__}]")

    def tagged_union_schema(self, schema: Any) -> Any:
        return super().tagged_union_schema(schema) | {FACTS: {"type": "tagged-union"}}

    def default_schema(self, schema: Any) -> Any:
        described = super().default_schema(schema)
        try:
            json.dumps(described.get("default"), allow_nan=False)
        except ValueError:
            del described["default"]
        return described

    def field_is_present(self, field: Any) -> bool:
        return field.get("init") is not False

    def model_fields_schema(self, schema: Any) -> Any:
        described = self._with_aliases(super().model_fields_schema(schema), schema["fields"])
        keys = schema.get("extras_keys_schema")
        if keys and keys != core_schema.str_schema():
            declared = [{"enum": list(described["properties"])}] if described["properties"] else []
            described["propertyNames"] = {"anyOf": [*declared, self.generate_inner(keys)]}
        return described

    def typed_dict_schema(self, schema: Any) -> Any:
        return self._with_aliases(super().typed_dict_schema(schema), schema["fields"])

    def dataclass_args_schema(self, schema: Any) -> Any:
        fields = {each["name"]: each for each in schema["fields"]}
        return self._with_aliases(super().dataclass_args_schema(schema), fields)

    def _with_aliases(self, described: Any, fields: dict[str, Any]) -> Any:
        """Where an AliasPath or AliasChoices looks for each property."""
        paths = {}
        for name, field in fields.items():
            alias = field.get("validation_alias")
            if isinstance(alias, list) and self._config.config_dict.get("validate_by_alias") is not False:
                choices = alias if isinstance(alias[0], list) else [alias]
                paths[next((each[0] for each in choices if len(each) == 1), name)] = choices
        return described | {FACTS: {"type": "fields", "paths": paths}} if paths else described

    def function_after_schema(self, schema: Any) -> Any:
        function = schema["function"]["function"]
        if getattr(function, "__self__", None) is pydantic.ByteSize:
            size = rf"(?i)^[0-9]{{1,18}}(\.[0-9]+)? ?({'|'.join(pydantic.ByteSize.byte_sizes)})?$"
            return self.union_schema(
                core_schema.union_schema([core_schema.int_schema(ge=0), core_schema.str_schema(pattern=size)])
            )
        return self.generate_inner(self._constrained(schema["schema"], _constraints_of(function)))

    def function_plain_schema(self, schema: Any) -> Any:
        owner: Any = getattr(schema["function"]["function"], "__self__", None)
        if hasattr(owner, "__pre_root_validators__"):
            raise TypeError(f"{owner.__name__} is a Pydantic 1 model. Port it, or import its schema_json()")
        return super().function_plain_schema(schema)

    def chain_schema(self, schema: Any) -> Any:
        first, *others = schema["steps"]
        later = (each for _, each in _nodes(others, "") if each["type"] == "str")
        rules = [_picked(each, "pattern", "strip_whitespace", "min_length", "max_length") for each in later]
        return self.generate_inner(reduce(self._constrained, rules, first))

    def _constrained(self, schema: Any, constraints: dict[str, Any]) -> Any:
        """Pydantic checks some constraints in a function around a type. This puts them on the type."""
        if not constraints:
            return schema
        if schema["type"] == "definition-ref":
            schema = next(each for each in self.definitions_of_core if each["ref"] == schema["schema_ref"])
        schema = {name: each for name, each in schema.items() if name != "ref"}
        if schema["type"] == "union":
            choices = (each[0] if isinstance(each, tuple) else each for each in schema["choices"])
            return schema | {"choices": [self._constrained(each, constraints) for each in choices]}
        if schema["type"] == "chain":
            return schema | {"steps": [self._constrained(each, constraints) for each in schema["steps"]]}
        if inner := next(filter(schema.get, _WRAPPED), None):
            return schema | {inner: self._constrained(schema[inner], constraints)}
        return schema | {
            name: _TIGHTER[name](value, schema[name]) if name in _TIGHTER and name in schema else value
            for name, value in constraints.items()
        }


def _described(type: str, facts: dict[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in facts.items() if value is not None}
    return {"type": "string", FACTS: {"type": type, **to_jsonable_python(known)}}


def _picked(schema: Any, *names: str) -> dict[str, Any]:
    return {name: schema[name] for name in names if schema.get(name) is not None}


def _constraints_of(function: Any) -> dict[str, Any]:
    is_own = isinstance(function, partial) and function.func.__module__ == "pydantic._internal._validators"
    return _picked(function.keywords, *_NUMERIC, "min_length", "max_length") if is_own else {}


def _nodes(schema: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The core schemas that validate JSON, each with its class and field."""
    if isinstance(schema, (list, tuple)):
        for each in schema:
            yield from _nodes(each, place)
    elif isinstance(schema, dict):
        if schema.get("type") in ("model", "dataclass", "typed-dict") and schema.get("cls"):
            place = schema["cls"].__name__
        elif schema.get("type") == "dataclass-field":
            place = f"{place}.{schema['name']}"
        if "type" in schema:
            yield place, schema
        for name, inner in schema.items():
            if name in ("fields", "choices") and isinstance(inner, dict):
                for key, each in inner.items():
                    yield from _nodes(each, f"{place}.{key}" if name == "fields" else place)
            elif name not in _NOT_FOR_JSON:
                yield from _nodes(inner, place)


def _code_in(node: dict[str, Any]) -> Iterator[Any]:
    if node["type"].startswith("function-"):
        yield node["function"]["function"]
    if callable(node.get("discriminator")):
        yield node["discriminator"]
    if node.get("post_init"):
        yield getattr(node["cls"], "model_post_init" if node["type"] == "model" else "__post_init__")
    if node.get("custom_init"):
        yield node["cls"].__init__


def _annotations(node: dict[str, Any]) -> list[Any]:
    functions = node.get("metadata", {}).get("pydantic_js_annotation_functions", ())
    return [getattr(each, "__self__", None) for each in functions]


def _unreadable_values(node: dict[str, Any]) -> Iterator[Any]:
    """Such as a tuple in an enum, or bytes in a Literal."""
    if node["type"] not in ("enum", "literal"):
        return
    validator = SchemaValidator(node)
    for value in node.get("members", node.get("expected", ())):
        try:
            validator.validate_json(json.dumps(to_jsonable_python(value)))
        except pydantic.ValidationError:
            yield value


def _has_no_hash(node: dict[str, Any], definitions: dict[str, Any]) -> bool:
    node = definitions.get(node.get("schema_ref", ""), node)
    return node.get("type") in ("list", "dict", "set") or node.get("cls", object).__hash__ is None


def _losses(schema: Any) -> Iterator[tuple[str, str]]:
    """Each thing that may refuse a value which the schema allows, after its place."""
    definitions = {each["ref"]: each for _, each in _nodes(schema, "") if "ref" in each}
    for place, node in _nodes(schema, ""):
        if any(
            isinstance(each, WithJsonSchema) and each.mode != "serialization" for each in _annotations(node)
        ):
            yield place, "The type behind WithJsonSchema"
        is_required = node["type"].endswith("-field") and node.get(
            "required", node["schema"]["type"] != "default"
        )
        if is_required and any(
            type(each).__name__ == "SkipJsonSchema" for each in _annotations(node["schema"])
        ):
            yield place, "A required field under SkipJsonSchema"
        for value in _unreadable_values(node):
            yield place, f"That Pydantic cannot read {value!r} from JSON"
        if node["type"] in ("set", "frozenset") and _has_no_hash(node.get("items_schema", {}), definitions):
            yield place, "That the items of a set need a hash, which these lack,"
        for code in _code_in(node):
            if _constraints_of(code):
                continue
            function = inspect.unwrap(code.func if isinstance(code, partial) else code)
            name = getattr(function, "__qualname__", type(function).__name__)
            module = getattr(function, "__module__", "") or ""
            if not _RESTATED.match(f"{module}.{name}"):
                yield place, f"The code of {'a Predicate' if name.endswith('.val_func') else name}"


def _forbids_extra(node: dict[str, Any]) -> bool:
    return "forbid" in (node.get("extra_behavior"), node.get("config", {}).get("extra_fields_behavior"))


def main(module: str, name: str, result: str) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    if module.endswith(".py"):
        file = Path(module).resolve(strict=True)
        # From the top of its package, so that its relative imports work.
        top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        sys.path.insert(0, str(top))
        module = ".".join(file.relative_to(top).with_suffix("").parts)
        # The file may have the name of a module that this one uses, such as types.py.
        sys.modules.pop(module, None)
    imported: Any = importlib.import_module(module)
    adapter: Any = pydantic.TypeAdapter(reduce(getattr, name.split("."), imported))
    schema = adapter.json_schema(schema_generator=_Generator)
    description = {
        "schema": schema,
        "lost": list(dict.fromkeys(_losses(adapter.core_schema))),
        "tolerant": not any(_forbids_extra(each) for _, each in _nodes(adapter.core_schema, "")),
    }
    Path(result).write_text(json.dumps(description, default=_plain), encoding="utf-8")


def _plain(value: Any) -> Any:
    """A bound on an int or a float may be given as a Decimal."""
    return float(value) if hasattr(value, "__float__") else to_jsonable_python(value)


if __name__ == "__main__":
    main(*sys.argv[1:])
