"""The `spyreform` command. A subcommand's module is imported only when it is used, to keep help quick."""

from importlib.metadata import version
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from spyreform_cli.errors import COULD_NOT_RUN, CliError


class Subcommand(NamedTuple):
    function: str
    summary: str


SUBCOMMANDS = {
    "check": Subcommand(
        "spyreform_cli.check.command:check", "Give the cluster's verdicts on manifests, offline."
    ),
    "serve": Subcommand("spyreform_cli.serve.command:serve", "Serve manifests by name, with no cluster."),
    "import": Subcommand("spyreform_cli.importing.command:import_", "Make a manifest from what you have."),
    "generate": Subcommand(
        "spyreform_cli.generate.command:generate", "Write types and typed calls, or OpenAPI."
    ),
    "status": Subcommand("spyreform_cli.status.command:status", "Explain live deployments and schemas."),
    "eval": Subcommand("spyreform_cli.eval.command:eval_", "Run a schema's cases against a model."),
    "bench": Subcommand("spyreform_cli.bench.command:bench", "Measure constrained against plain requests."),
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)
        for each in parameters:
            if isinstance(each, TyperOption) and each.is_flag:
                each.metavar = ""  # Help would show `<bool>`, as if the flag took a value.
        return parameters


def load(name: str) -> Any:
    single = typer.Typer(add_completion=False)
    single.command(name, cls=_Command)(resolve_name(SUBCOMMANDS[name].function))
    return typer.main.get_command(single)


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, subcommand in SUBCOMMANDS.items():
            self.add_command(TyperCommand(name, help=subcommand.summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, load(name) if name in SUBCOMMANDS else listed, rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except CliError as error:
            from spyreform_cli.terminal import tell  # Here, because it loads rich.

            tell(*error.args)
            raise typer.Exit(COULD_NOT_RUN) from error


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spyreform {version('spyreform')}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def spyreform(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Structured output for vLLM on IBM Spyre, from Kubernetes manifests."""
