"""Random JSON Schemas and values, over so few names and numbers that they often meet."""

from functools import reduce
from operator import or_

NAMES = ["a", "b", "c", "xa"]
STRINGS = ["", "a", "b", "ab", "abc", "ba", "xa", "a1", "12", "aaaa"]
NUMBERS = [-2, -1, 0, 1, 2, 3, 4, 6, 0.5, 1.5, 2.25]
PATTERNS = ["^a", "b$", "^[a-c]+$", "[0-9]", "^(a|b)*$", "^x", "^a(b)?$", "^.{2}$"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_value(random, depth=2):
    match random.choice(["plain", "number", "string", *(["array", "object", "object"] if depth else [])]):
        case "number":
            return random.choice(NUMBERS)
        case "string":
            return random.choice(STRINGS)
        case "array":
            return [random_value(random, depth - 1) for _ in range(random.randint(0, 3))]
        case "object":
            return {name: random_value(random, depth - 1) for name in NAMES if random.random() < 0.4}
    return random.choice([None, True, False])


def random_schema(random):
    """Draft 2020-12. References go to a definition, or from inside a value to the top."""
    shared = _Maker(random, []).schema(1, inside=False)
    return _Maker(random, ["#/$defs/shared"]).schema(2, inside=False) | {"$defs": {"shared": shared}}


def random_object(random):
    return {
        name: random.choice([1, "a", None]) for name in random.sample(NAMES + STRINGS, random.randint(0, 2))
    }


def random_object_schema(random):
    """Clauses whose rules for names overlap, which is rare in `random_schema`."""

    def member():
        return random.choice(
            [True, False, {"type": "integer"}, {"type": "string"}, {"type": ["integer", "null"]}]
        )

    def clause():
        keywords = {
            "properties": lambda: {name: member() for name in random.sample(NAMES + STRINGS, 2)},
            "patternProperties": lambda: {
                each: member() for each in random.sample(PATTERNS, random.randint(1, 2))
            },
            "additionalProperties": member,
            "propertyNames": lambda: random.choice([{"pattern": random.choice(PATTERNS)}, {"maxLength": 2}]),
        }
        return {keyword: make() for keyword, make in keywords.items() if random.random() < 0.45}

    schema = {"type": "object", "allOf": [clause() for _ in range(random.randint(1, 3))]}
    count = {random.choice(["minProperties", "maxProperties"]): 1}
    return schema | count if random.random() < 0.3 else schema


def random_pattern(random, *, assertions=0.0):
    def part(depth):
        if assertions and random.random() < assertions:
            inner = parts(depth - 1) if depth else random.choice("ab")
            return random.choice(
                ["^", "$", *(f"(?{sign}{inner}{end})" for sign in "=!" for end in ("", "$"))]
            )
        atom = random.choice(["a", "b", r"\d", "[^a]", "[a-b-]", ".", r"\w", r"\-"])
        if depth and random.random() < 0.3:
            atom = f"({'|'.join(parts(depth - 1) for _ in range(random.randint(1, 2)))})"
        return atom + random.choice(["", "", "", "?", "*", "+", "{2}", "{1,2}", "{2,}"])

    def parts(depth):
        return "".join(part(depth) for _ in range(random.randint(1, 2)))

    return random.choice(["^", "^", ""]) + parts(1) + random.choice(["$", "$", ""])


def random_string(random):
    return "".join(random.choices("aabb1-", k=random.randint(0, 4)))


def random_string_schema(random):
    """Several keywords at once, of which a backend may heed only one."""

    def matching():
        return {"pattern": random_pattern(random, assertions=random.choice([0, 0.3]))}

    keywords = [
        matching(),
        {"not": matching()},
        {"allOf": [matching()]},
        {"oneOf": [matching(), matching()]},
        {"minLength": random.randint(1, 3)},
        {"maxLength": random.randint(1, 4)},
    ]
    return reduce(or_, random.sample(keywords, random.randint(1, 3)), {"type": "string"})


class _Maker:
    def __init__(self, random, references):
        self._random = random
        self._references = references

    def schema(self, depth, *, inside):
        random = self._random
        kind = random.choice(["number", "string", "array", "object", "object", "any"])
        keywords = self._keywords(kind, depth) | self._applicators(depth, inside)
        chosen = random.sample(list(keywords), random.randint(1, 3))
        schema = {keyword: keywords[keyword]() for keyword in chosen}
        if kind != "any" and random.random() < 0.7:
            schema["type"] = random.choice(["integer", "number"]) if kind == "number" else kind
        return schema

    def _keywords(self, kind, depth):
        random = self._random

        def inner():
            if random.random() < 0.15:
                return random.random() < 0.4
            return self.schema(depth - 1, inside=True) if depth else {"type": random.choice(TYPES)}

        def count():
            return random.randint(0, 3)

        def names():
            return sorted(random.sample(NAMES, random.randint(1, 3)))

        return {
            "number": {
                **dict.fromkeys(
                    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
                    lambda: random.choice(NUMBERS),
                ),
                "multipleOf": lambda: random.choice([2, 3, 0.5, 0.25]),
            },
            "string": {"minLength": count, "maxLength": count, "pattern": lambda: random.choice(PATTERNS)},
            "array": {
                **dict.fromkeys(["items", "contains", "unevaluatedItems"], inner),
                **dict.fromkeys(["minItems", "maxItems"], count),
                "prefixItems": lambda: [inner() for _ in range(random.randint(1, 2))],
                "uniqueItems": lambda: random.random() < 0.5,
            },
            "object": {
                **dict.fromkeys(["additionalProperties", "unevaluatedProperties"], inner),
                **dict.fromkeys(["minProperties", "maxProperties"], count),
                "properties": lambda: {name: inner() for name in names()},
                "required": names,
                "patternProperties": lambda: {random.choice(PATTERNS): inner()},
                "propertyNames": lambda: random.choice(
                    [{"pattern": random.choice(PATTERNS)}, {"enum": names()}, {"maxLength": 1}]
                ),
                "dependentRequired": lambda: {random.choice(NAMES): names()},
            },
            "any": {
                "type": lambda: random.sample(TYPES, random.randint(1, 3)),
                "enum": lambda: [random_value(random, 1) for _ in range(3)],
                "const": lambda: random_value(random, 1),
            },
        }[kind]

    def _applicators(self, depth, inside):
        random = self._random

        def beside():
            return self.schema(depth - 1, inside=inside)

        applicators = {}
        if self._references:
            applicators["$ref"] = lambda: random.choice(self._references + (["#"] if inside else []))
        if depth:
            applicators |= dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [beside(), beside()])
            applicators |= dict.fromkeys(["not", "if", "then", "else"], beside)
            applicators["dependentSchemas"] = lambda: {random.choice(NAMES): beside()}
        return applicators
