"""A Python module: Pydantic types from datamodel-code-generator, and a call for each schema."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from spyreform_cli.errors import CliError
from spyreform_cli.generate.comments import NOTICE, about_call
from spyreform_cli.generate.fields import field_names
from spyreform_cli.generate.names import TypeNames, snake_case
from spyreform_cli.generate.outline import Schema, outline
from spyreform_cli.generate.recursive_aliases import quote_recursive_aliases
from spyreform_cli.generate.schemas import GeneratorError, RegisteredSchema

_IMPORTS = [
    "collections.abc.Iterable",
    "decimal.Decimal",
    "json.loads",
    "typing.Any",
    "openai.AsyncOpenAI",
    "openai.OpenAI",
    "openai.types.chat.ChatCompletion",
    "openai.types.chat.ChatCompletionMessageParam",
    "pydantic.TypeAdapter",
]

_READERS = """\
def _text(completion: ChatCompletion) -> str:
    message = completion.choices[0].message
    if message.tool_calls:
        raise ValueError("The model called a tool instead of answering.")
    return message.content or ""


def _json(completion: ChatCompletion) -> Any:
    return loads(_text(completion), parse_float=_number)


def _number(text: str) -> float | int:
    # 1e30 is an integer to JSON Schema, and Pydantic takes no float that large for one.
    return int(Decimal(text)) if 2**53 <= abs(float(text)) < float("inf") else float(text)"""

_CALL = '''\
{define} {function}(
    client: {client},
    *,
    model: str,
    messages: Iterable[ChatCompletionMessageParam],
    **options: Any,
) -> {type}:
    """{docstring}"""
    completion = {wait}client.chat.completions.create(
        model=f"{{model}}:{{{constant}}}", messages=messages, stream=False, **options
    )
    return TypeAdapter[{type}]({type}).validate_python({reader}(completion))'''


def python_module(schemas: Sequence[RegisteredSchema]) -> str:
    """Raises CliError."""
    names = TypeNames(schemas)
    with TemporaryDirectory() as folder:
        # The generator would take its layout from the nearest pyproject.toml.
        Path(folder, "pyproject.toml").write_text("[tool.ruff]\nline-length = 100\n")
        types = _types(outline(schemas, names), Path(folder))
    blocks = [quote_recursive_aliases(types).strip(), _READERS]
    for schema in schemas:
        blocks += _calls(schema, names.roots[schema.key])
    return "\n\n\n".join(blocks) + "\n"


def _types(definitions: dict[str, Schema], settings: Path) -> str:
    if not find_spec("datamodel_code_generator"):
        raise CliError(
            "Python types need datamodel-code-generator, which Spyreform's image leaves out."
            " Install the command with pip, and run it from there."
        )
    # Here, because it takes a second and the other targets do without it.
    import datamodel_code_generator as generator

    try:
        return str(
            generator.generate(
                {"$defs": definitions},
                input_file_type=generator.InputFileType.JsonSchema,
                untrusted_input=True,
                skip_root_model=True,
                output_model_type=generator.DataModelType.PydanticV2BaseModel,
                target_python_version=generator.PythonVersion.PY_310,
                custom_file_header=f"# {NOTICE}",
                aliases=field_names(definitions),
                additional_imports=_IMPORTS,
                formatters=[generator.Formatter.BUILTIN],
                settings_path=settings,
                use_double_quotes=True,
                use_schema_description=True,
                use_field_description=True,
                use_single_line_docstring=True,
                enum_field_as_literal=generator.LiteralType.All,
                use_type_alias=True,
                use_annotated=True,
                field_constraints=True,
                use_tuple_for_fixed_items=True,
                keep_self_referencing_array_items=True,
                # Otherwise Pydantic tries every member at every level of a recursive union.
                infer_union_discriminators=True,
            )
        )
    except (generator.Error, RecursionError) as error:
        raise GeneratorError(f"datamodel-code-generator failed: {error}") from error


def _calls(schema: RegisteredSchema, type_name: str) -> list[str]:
    stem = snake_case(type_name)
    constant = f"{stem.upper()}_REFERENCE"
    shared = {
        "type": type_name,
        "constant": constant,
        "reader": "_json" if schema.is_json else "_text",
        "docstring": _docstring(about_call(schema, "Deprecated:")),
    }
    return [
        f"{constant} = {json.dumps(schema.reference)}",
        _CALL.format(define="def", function=f"ask_{stem}", client="OpenAI", wait="", **shared),
        _CALL.format(
            define="async def", function=f"async_ask_{stem}", client="AsyncOpenAI", wait="await ", **shared
        ),
    ]


def _docstring(lines: list[str]) -> str:
    first, *rest = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return "\n".join([first, *(line and f"    {line}" for line in rest), "    "]) if rest else first
