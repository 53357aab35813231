"""Holds imported schemas against Zod's own parser."""

import json
from random import Random

import pytest

from hack.machine import run
from spyreform.schema.validators import build_validator
from tests.harness.random_values import mutated, random_value

pytestmark = pytest.mark.usefixtures("node_project")

TYPES = {
    "flags": "z.string().regex(/^[a-f]{2}.$/isu)",
    "two_patterns": "z.string().regex(/^a+b?$/i).regex(/^.{2}$/u)",
    "ends": 'z.string().startsWith("a").max(9)',
    "email": "z.email()",
    "uuid": "z.uuid()",
    "day": "z.iso.date()",
    "instant": "z.iso.datetime()",
    "local": "z.iso.datetime({local: true})",
    "count": "z.int().min(1).max(9).default(1)",
    "pair": "z.tuple([z.boolean(), z.number().gt(0)])",
    "keys": 'z.partialRecord(z.enum(["NO", "010"]), z.boolean())',
    "tagged": 'z.discriminatedUnion("k", [z.strictObject({k: z.literal("a"), n: z.int()}),'
    ' z.strictObject({k: z.literal("b")})])',
    "both": "z.intersection(z.object({a: z.boolean()}), z.object({b: z.null()}))",
    "coerced": "z.coerce.date()",
    "url": "z.url()",
    "https": "z.url({protocol: /^https$/})",
    "duration": "z.iso.duration()",
    "sticky": "z.string().regex(/a|b/y)",
    "absent": "z.union([z.boolean(), z.undefined(), z.literal(undefined)])",
    "no_items": "z.tuple([])",
}
# Zod drops unknown keys, and coerces nearly anything. The schema allows only the usual URLs.
NARROWER = {"both", "coerced", "url", "https"}
JUDGE = """
import { readFileSync } from "node:fs";
import { All } from "./schemas.ts";
const values = JSON.parse(readFileSync(new URL("values.json", import.meta.url), "utf8"));
console.log(JSON.stringify(values.map((each) => All.safeParse(each).success)));
"""


def module(project, text):
    return project.write("schemas.ts", f'import {{ z }} from "zod";\n{text}\n')


def test_the_schema_and_zod_agree(project, node_project):
    fields = ", ".join(f"{name}: {type}.optional()" for name, type in TYPES.items())
    schema = project.imports(module(project, f"export const All = z.object({{{fields}}});") + ":All").schema
    random, values = Random(0), []
    for name in [*TYPES] * 100:
        value = random_value(schema, schema["properties"][name], random)
        values += [{name: value}, {name: mutated(value, random)}]
    project.write("values.json", values)

    accepted = json.loads(run("node", node_project / project.write("judge.ts", JUDGE)).stdout)

    rows = list(zip(values, map(build_validator(schema).is_valid, values), accepted, strict=True))
    assert {name for value, allows, _ in rows if allows for name in value} == set(TYPES)
    assert [value for value, allows, accepts in rows if allows and not accepts] == []
    refused = [value for value, allows, accepts in rows if accepts and not allows]
    assert [each for each in refused if NARROWER.isdisjoint(each)] == []


def test_a_module_may_import_others_as_typescript_does(project):
    for name, path in {"A": "a.ts", "B": "b.ts", "C": "c/index.ts"}.items():
        project.write(path, f'import {{ z }} from "zod";\nexport const {name} = z.literal("{name}");')
    source = """
        import { A } from "./a"; import { B } from "./b.js"; import { C } from "./c";
        console.log("Loaded.");
        export const OrderLineSchema = z.object({ a: A, b: B, c: C }).describe("A line.");
        export type OrderLine = z.infer<typeof OrderLineSchema>;
    """

    imported = project.imports(module(project, source) + ":OrderLineSchema")

    assert (imported.names, imported.spec.description) == (["order-line"], "A line.")
    assert (imported.accepts({"a": "A", "b": "B", "c": "C"}), imported.spec.tolerant_clients) == (True, True)


def test_the_keys_of_a_loose_record_keep_their_flags(project):
    source = "export const T = z.looseRecord(z.string().regex(/^a$/i), z.boolean());"

    imported = project.imports(module(project, source) + ":T", "--no-close")

    assert imported.misjudged([{"A": True, "b": 1}], [{"A": 1}]) == []


def test_a_default_that_differs_on_each_run_is_left_out(project):
    source = """export const T = z.object({
        id: z.uuid().default(() => crypto.randomUUID()).describe("Made if absent."),
        at: z.number().default(Date.now),
        day: z.iso.date().prefault(() => new Date().toISOString().slice(0, 10)),
        tags: z.array(z.string()).default(() => []),
        count: z.int().max(new Date().getFullYear()).default(3),
    });"""

    properties = project.imports(module(project, source) + ":T").schema["properties"]

    defaults = {name: each["default"] for name, each in properties.items() if "default" in each}
    assert (defaults, properties["count"]["maximum"] > 2000) == ({"tags": [], "count": 3}, True)


def test_code_is_named(project):
    source = """export const T = z.strictObject({
        even: z.int().refine((n) => n % 2 == 0),
        size: z.string().transform((text) => text.length),
        name: z.string().trim().min(1),
        plain: z.string().startsWith("a").endsWith("z").toLowerCase().trim(),
        "a/b": z.string().check(z.property("length", z.number().min(3))),
        letter: z.string().regex(/\\p{L}/),
        floors: z.record(z.int().min(1), z.null()),
    });"""

    imported = project.imports(module(project, source) + ":T")

    assert "/properties/even: The code of a refinement is not carried over" in imported.notes
    assert "/properties/size: The code of a transform" in imported.notes
    assert "/properties/name: What trim()" in imported.notes
    assert "/properties/a~1b: The code of a refinement" in imported.notes
    assert "/properties/letter: That \\p is only a letter" in imported.notes
    assert "/properties/floors: A check on numeric keys" in imported.notes
    assert ("/properties/plain" in imported.notes, imported.spec.tolerant_clients) == (False, False)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("export const U = z.null();", "It exports no Zod 4 schema T, only U."),
        ("export const T = z.object({ at: z.date() });", "/properties/at: No JSON value is a z.date()."),
        ("export const T = z.string().regex(/[[a-z]--[aeiou]]/v);", "cannot express the classes of"),
        ("export const T = z.promise(z.null());", "No JSON value is a z.promise()."),
        ("export const T = z.object({;", "SyntaxError"),
        ("enum Size { Small }", "z.toJSONSchema()"),
        ('import "./gone";', "Cannot find module"),
        ("process.exit(0);", "The module exits when it is imported."),
    ],
)
def test_a_schema_that_cannot_be_imported(project, source, cause):
    message = project.refusal(module(project, source) + ":T")

    assert message.startswith("schemas.ts:T: ")
    assert cause in message
