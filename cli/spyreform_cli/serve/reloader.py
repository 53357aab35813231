"""Reloads the sidecar of `serve` when the manifests change, and prints the changes in its status."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NoReturn

from spyreform.api.deployment import SpyreModelDeployment, StructuredOutputs
from spyreform.catalog import Catalog, Entry, SchemaVersion, next_entry
from spyreform.engine.profile import structured_output_arguments
from spyreform.report import SchemaReport
from spyreform_cli.definitions import (
    InvalidSchemaError,
    read_definition,
)
from spyreform_cli.errors import CliError
from spyreform_cli.flags import Flags
from spyreform_cli.manifests import Manifests, SchemaManifest
from spyreform_cli.serve.engine import CpuEngine
from spyreform_cli.serve.files import WatchedFiles
from spyreform_cli.serve.status_output import status_changes, unreadable
from spyreform_cli.terminal import print_lines
from spyreform_sidecar.readiness.lifecycle import Lifecycle

POLL_SECONDS = 0.15


def chosen_deployment(manifests: Manifests, name: str | None) -> SpyreModelDeployment | None:
    found = [each for each in manifests.deployments if name in (None, each.metadata.name, each.metadata.key)]
    if len(found) > 1 or (name and not found):
        names = ", ".join(each.metadata.key for each in manifests.deployments) or "none"
        raise CliError(f"--deployment must name one of the SpyreModelDeployments, which are: {names}.")
    return found[0] if found else None


class Reloader:
    def __init__(
        self, files: WatchedFiles, deployment_name: str | None, flags: Flags, started: StructuredOutputs
    ) -> None:
        self._files = files
        self._deployment_name = deployment_name
        self._flags = flags
        self._started = started
        self._catalog = Catalog()
        self._last_good: dict[str, SchemaVersion] = {}
        """It outlasts a schema's removal, which may have been one step in writing its file."""

    async def run(self, lifecycle: Lifecycle, engine: CpuEngine | None) -> NoReturn:
        """Raises CliError if the engine exits."""
        printed = None
        while True:
            if engine:
                engine.check()
            if await asyncio.to_thread(self._files.have_changed):
                try:
                    manifests = await asyncio.to_thread(self._files.read)
                    lifecycle.load(self.catalog_of(manifests, lifecycle.report().schemas))
                except CliError as error:
                    print_lines(*error.args, "Nothing changes until that is fixed.")
            report = lifecycle.report()
            print_lines(*status_changes(printed, report))
            printed = report
            await asyncio.sleep(POLL_SECONDS)

    def catalog_of(self, manifests: Manifests, reports: Mapping[str, SchemaReport]) -> Catalog:
        """Does the operator's part. Raises CliError."""
        policy, schemas = self._flags.policy(None), manifests.schemas
        if deployment := chosen_deployment(manifests, self._deployment_name):
            spec = deployment.spec
            policy = self._flags.policy(spec, deployment.metadata.namespace)
            schemas = [each for each in schemas if spec.schemas.selector.matches(each.metadata.labels)]
            wanted = structured_output_arguments(self._flags.outputs(spec))
            if wanted != structured_output_arguments(self._started):
                print_lines("The engine's structuredOutputs have changed. Restart serve to apply them.")
        if not schemas:
            print_lines("There is no StructuredSchema to serve.")
        for key, entry in self._catalog.entries.items():
            self._last_good[key] = entry.good_version(proven=entry.is_proven_by([reports.get(key)]))
        self._catalog = self._catalog.updated(policy, self._entries(schemas))
        return self._catalog

    def _entries(self, schemas: Sequence[SchemaManifest]) -> dict[str, Entry]:
        # What is wrong with a refused manifest may be its name, so nothing counts as deleted beside one.
        entries = dict(self._catalog.entries) if any(each.resource is None for each in schemas) else {}
        for schema in schemas:
            key = schema.metadata.key
            previous = Entry(candidate=self._last_good[key]) if key in self._last_good else None
            try:
                candidate = SchemaVersion.of(read_definition(schema))
                entries[key] = next_entry(previous, candidate, previous_proven=True)
            except InvalidSchemaError as error:
                print_lines(*unreadable(schema, error.findings))
                if previous:
                    entries[key] = previous
        return entries
