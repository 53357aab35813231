"""The compiler that `check` and `serve` run on this machine."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from spyreform.api.deployment import Backend, Whitespace
from spyreform_cli.errors import CliError
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from spyreform_sidecar.analysis.pool import AnalyzerPool, CompilerUnavailable


@asynccontextmanager
async def working_analyzer(
    backend: Backend, whitespace: Whitespace, python: str | None = None, engine_args: Sequence[str] = ()
) -> AsyncIterator[AnalyzerPool]:
    """Raises CliError if the compiler lacks the backend, or if it fails before the block ends."""
    try:
        async with local_analyzer(
            backend, whitespace, python=python or sys.executable, engine_args=engine_args
        ) as analyzer:
            build = await analyzer.build()
            if build.problem:
                is_missing_here = not (python or build.versions.backend)
                hint = (
                    [f"Install it with: pip install 'spyreform[{build.backend}]'"] if is_missing_here else []
                )
                raise CliError(*build.problem.splitlines(), *hint)
            yield analyzer
    except CompilerUnavailable as error:
        raise CliError(*str(error).splitlines()) from error
