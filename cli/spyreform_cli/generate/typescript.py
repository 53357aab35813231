"""A TypeScript module: types from json-schema-to-typescript, and a call for each schema."""

import json
from collections.abc import Sequence

from spyreform_cli.generate.comments import NOTICE, about_call
from spyreform_cli.generate.json2ts import declarations
from spyreform_cli.generate.names import TypeNames, snake_case
from spyreform_cli.generate.outline import outline, reference_to
from spyreform_cli.generate.schemas import RegisteredSchema

_HEADER = f"""\
// {NOTICE}

import type OpenAI from "openai";"""

_ASK = """\
export type AskRequest = OpenAI.ChatCompletionCreateParamsNonStreaming;

async function answerText(
  client: OpenAI,
  reference: string,
  request: AskRequest,
  options?: OpenAI.RequestOptions
): Promise<string> {
  const model = `${request.model}:${reference}`;
  const completion = await client.chat.completions.create({...request, model, stream: false}, options);
  const message = completion.choices[0]?.message;
  if (message?.tool_calls?.length) {
    throw new Error("The model called a tool instead of answering.");
  }
  return message?.content ?? "";
}"""

_CALL = """\
export const {constant} = {reference};

/**
{comment}
 */
export async function ask{type}(
  client: OpenAI,
  request: AskRequest,
  options?: OpenAI.RequestOptions
): Promise<{type}> {{
  const text = await answerText(client, {constant}, request, options);
  return {value} as {type};
}}"""


def typescript_module(schemas: Sequence[RegisteredSchema]) -> str:
    """Raises CliError."""
    names = TypeNames(schemas)
    # The generator declares what its root reaches.
    answers = {
        "title": "Answers",
        "description": "The type of each schema's answer, by the schema's name.",
        "type": "object",
        "properties": {key: reference_to(name) for key, name in names.roots.items()},
        "required": list(names.roots),
        "additionalProperties": False,
        "$defs": {name: {"title": name, **each} for name, each in outline(schemas, names).items()},
    }
    calls = [_call(schema, names.roots[schema.key]) for schema in schemas]
    return "\n\n".join([_HEADER, declarations(answers).strip(), _ASK, *calls]) + "\n"


def _call(schema: RegisteredSchema, type_name: str) -> str:
    lines = (f" * {line}".replace("*/", "* /").rstrip() for line in about_call(schema, "@deprecated"))
    return _CALL.format(
        type=type_name,
        constant=f"{snake_case(type_name).upper()}_REFERENCE",
        reference=json.dumps(schema.reference),
        comment="\n".join(lines),
        value="JSON.parse(text)" if schema.is_json else "text",
    )
