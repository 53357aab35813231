"""The reference of `spyreform`, from its commands' own definitions."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, get_args

import typer

from hack.markdown import table
from spyreform_cli.main import SUBCOMMANDS, app, load


def cli_reference() -> str:
    root = typer.main.get_command(app)
    commands = [(f"[`{name}`](#spyreform-{name})", each.summary) for name, each in SUBCOMMANDS.items()]
    blocks = [
        "# Command line",
        f"{root.help} Every command also runs as `kubectl spyreform`.",
        table(("Command", "Does"), commands),
        table(("Option", "Meaning"), [(_spelling(each), _help(each)) for each in root.params]),
    ]
    for name in SUBCOMMANDS:
        blocks += _section(name, load(name))
    return "\n\n".join(blocks) + "\n"


def _section(name: str, command: Any) -> Iterator[str]:
    arguments = [_placeholder(each) for each in command.params if each.param_type_name == "argument"]
    yield f"## spyreform {name}"
    yield f"```text\nspyreform {name} [OPTIONS] {' '.join(arguments)}\n```"
    yield command.help
    rows = [(_spelling(each), _default(each), _help(each)) for each in command.params if not each.hidden]
    yield table(("Argument or option", "Default", "Meaning"), rows)


def _placeholder(argument: Any) -> str:
    name = f"{argument.name.upper()}{'...' if argument.nargs == -1 else ''}"
    return name if argument.required else f"[{name}]"


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`"
    value = (
        "" if parameter.is_flag else f" {parameter.metavar or _value(parameter.type_descriptor.annotation)}"
    )
    return f"`{', '.join([*parameter.opts, *parameter.secondary_opts])}{value}`"


def _value(annotation: Any) -> str:
    [kind] = get_args(annotation) or [annotation]
    if issubclass(kind, Enum):
        return "|".join(member.value for member in kind)
    return {int: "N", float: "N", Path: "PATH"}.get(kind, "TEXT")


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    default = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
    return "" if default in (None, "") or default is False else f"`{default}`"


def _help(parameter: Any) -> str:
    return f"{parameter.help or ''}{f' Also read from `{parameter.envvar}`.' if parameter.envvar else ''}"
