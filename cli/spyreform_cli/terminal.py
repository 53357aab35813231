"""What commands print. A user's text stays text: it is never markup, nor a control sequence."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from io import TextIOWrapper
from typing import cast
from xml.etree import ElementTree

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal or an XML reader would act on."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def abridged(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def print_lines(*lines: str) -> None:
    for line in lines:
        typer.echo(printable(line))


def print_report(text: str) -> None:
    """Escapes the characters that the locale's encoding lacks, so that they do not cost the whole report."""
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    typer.echo(text)


def tell(*lines: str) -> None:
    """Prints to standard error."""
    for line in lines:
        typer.echo(printable(line), err=True)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields what advances it. It shows on standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=total)
        yield lambda: progress.advance(bar)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Lines in columns, as kubectl prints them: never wrapped or cut."""
    grid = Table.grid(padding=(0, 3))
    for row in (headings, *rows):
        grid.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    console = Console(width=100_000, color_system=None)
    with console.capture() as captured:
        console.print(grid)
    return [line.rstrip() for line in captured.get().splitlines()]


def as_xml(root: ElementTree.Element) -> str:
    """Indented, in ASCII, and with every attribute made printable."""
    for element in root.iter():
        element.attrib = {name: printable(value) for name, value in element.items()}
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")
