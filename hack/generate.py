"""Writes the files that follow from the API models and the source, or checks that they are current."""

import argparse
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hack.cli_reference import cli_reference
from hack.http_reference import http_reference
from hack.machine import ROOT
from hack.markdown import table
from spyreform.api.crd import definitions
from spyreform.api.meta import API_VERSION

NOTICE = "Generated from {} by `make generate`. Do not edit."
API_NOTICE = NOTICE.format("registry/spyreform/api")


def generated_files() -> dict[Path, str]:
    files = {}
    for definition in definitions():
        names = definition["spec"]["names"]
        text = f"# {API_NOTICE}\n{_to_yaml(definition)}"
        files[ROOT / "crds" / f"{names['plural']}.yaml"] = text
        # Not in the chart's `crds` folder, which Helm never upgrades.
        files[ROOT / "charts/spyreform/definitions" / f"{names['plural']}.yaml"] = text
        files[ROOT / "docs/reference" / f"{names['singular']}.md"] = _reference_page(definition)
    for page, source, text in (("cli", "cli/", cli_reference()), ("http", "sidecar/", http_reference())):
        files[ROOT / "docs/reference" / f"{page}.md"] = f"<!-- {NOTICE.format(source)} -->\n{text}"
    return files


def _to_yaml(value: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.width = 110
    yaml.representer.ignore_aliases = lambda _: True
    stream = io.StringIO()
    yaml.dump(value, stream)
    return "".join(f"{line.rstrip()}\n" for line in stream.getvalue().splitlines())


def _reference_page(definition: dict[str, Any]) -> str:
    names = definition["spec"]["names"]
    [version] = definition["spec"]["versions"]
    schema = version["schema"]["openAPIV3Schema"]
    lines = [
        f"<!-- {API_NOTICE} -->",
        f"# {names['kind']}",
        "",
        schema["description"],
        "",
        f"`{API_VERSION}`, namespaced. Short name: `{names['shortNames'][0]}`.",
    ]
    for part in ("spec", "status"):
        node = schema["properties"][part]
        lines += ["", f"## {part}", "", node["description"], ""]
        lines += [table(("Field", "Type", "Default", "Meaning"), _rows(node, ""))]
    return "\n".join(lines) + "\n"


def _rows(parent: dict[str, Any], prefix: str) -> Iterator[tuple[str, ...]]:
    for name, node in parent.get("properties", {}).items():
        kind = ", ".join(f"`{value}`" for value in node.get("enum", [])) or node.get(
            "type", "integer or string"
        )
        default = node.get("default")
        shown = (
            ""
            if kind == "object" or default in (None, "")
            else f"`{str(default).lower() if kind == 'boolean' else default}`"
        )
        if name in parent.get("required", []):
            shown = "required"
        yield f"`{prefix}{name}`", kind, shown, node["description"]
        yield from _rows(node, f"{prefix}{name}.")
        yield from _rows(node.get("items", {}), f"{prefix}{name}[].")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is stale")
    check = parser.parse_args().check
    stale = {
        path: text
        for path, text in generated_files().items()
        if not path.exists() or path.read_text() != text
    }
    if check and stale:
        sys.exit(f"Run `make generate`. Stale: {', '.join(str(path.relative_to(ROOT)) for path in stale)}")
    for path, text in stale.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
