"""OpenAI's `allowed_tools`, a choice that the engine does not know, as a shorter list of tools."""

from collections.abc import Callable
from typing import Any

from spyreform_sidecar.gateway.bodies import Json, objects
from spyreform_sidecar.gateway.errors import invalid_field


def keep_allowed_tools(body: Json, choice: Any, function_name: Callable[[Any], str | None]) -> None:
    """`function_name` reads both a tool and a reference to one, which have the same shape."""
    match choice:
        case {"mode": "auto" | "required" as mode, "tools": list(references)}:
            allowed = set(map(function_name, references))
        case _:
            raise invalid_field("tool_choice", "given a list of `tools`, and auto or required as its `mode`")
    tools = [tool for tool in objects(body.get("tools")) if function_name(tool) in allowed]
    if None in allowed or allowed != set(map(function_name, tools)):
        raise invalid_field("tool_choice", "a choice among the functions in `tools`")
    body["tools"], body["tool_choice"] = tools, mode
