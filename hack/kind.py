"""A node in Docker, run by kind."""

import shutil
from pathlib import Path

from hack.builders import Docker
from hack.cache import digest
from hack.cluster import Cluster
from hack.machine import run, step
from hack.tools import tools

# A node image belongs to one release of kind: change it together with the pin in tools.py.
NODE_IMAGE = "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"


class KindCluster(Cluster):
    builder = Docker()

    @staticmethod
    def obstacle() -> str | None:
        if not shutil.which("docker"):
            return "Docker is not installed"
        if run("docker", "info", check=False).returncode != 0:
            return "`docker info` fails"
        return None

    @property
    def name(self) -> str:
        """Names are shared by the whole machine. The hash keeps ours apart from any other cluster's."""
        return f"spyreform-{digest([str(self.folder)])}"

    def on_node(self, *arguments: str | Path) -> list[str]:
        return ["docker", "exec", "--interactive", f"{self.name}-control-plane", *map(str, arguments)]

    def _start(self) -> None:
        with step("Starting a kind cluster (the first time, Docker pulls its node image)"):
            self._kind(
                "create", "cluster", "--image", NODE_IMAGE, "--wait=5m", "--kubeconfig", self.kubeconfig
            )

    def _stop(self) -> None:
        self._kind("delete", "cluster", "--kubeconfig", self.kubeconfig)

    def _import(self, archive: Path) -> None:
        self._kind("load", "image-archive", archive)

    def _kind(self, *arguments: str | Path) -> None:
        env = {"KIND_EXPERIMENTAL_PROVIDER": "docker", "KUBECONFIG": str(self.kubeconfig)}
        run(tools("kind") / "kind", *arguments, "--name", self.name, env=env)
