"""Restates a valid JSON answer as YAML or XML. It is the last check, and fails what the form cannot hold."""

import asyncio
import json
from decimal import Decimal
from enum import StrEnum

from spyreform.documents.yaml_writer import to_yaml
from spyreform.xml_mapping import NotXmlError, to_xml
from spyreform_sidecar.gateway.output import Cause, Check, Fault, ModelOutput


class RenderFormat(StrEnum):
    YAML = "yaml"
    XML = "xml"


_WRITERS = {RenderFormat.YAML: to_yaml, RenderFormat.XML: to_xml}


class RenderingCheck(Check):
    def __init__(self, rendering: RenderFormat) -> None:
        self._write = _WRITERS[rendering]

    async def run(self, output: ModelOutput) -> Fault | None:
        try:
            # The writers are plain Python, and a long answer would hold the event loop.
            output.rendering = await asyncio.to_thread(self._render, output.text)
        except NotXmlError as error:
            return Fault(Cause.UNRENDERABLE, str(error))
        except RecursionError:
            return Fault(Cause.UNRENDERABLE, "it is nested too deeply")
        return None

    def _render(self, text: str) -> str:
        return self._write(json.loads(text, parse_float=_fraction))


def _fraction(literal: str) -> Decimal:
    """With all its digits. Only a zero gets here with an exponent that is too large for a Decimal."""
    return Decimal(literal if float(literal) else literal.lower().partition("e")[0])
