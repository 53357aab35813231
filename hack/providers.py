"""Which sort of cluster this machine can run."""

from pathlib import Path

from hack.cluster import Cluster
from hack.contained_node import ContainedNode
from hack.engine import require_engine_platform
from hack.kind import KindCluster
from hack.machine import UnavailableError


def existing_cluster(folder: Path) -> Cluster | None:
    """The cluster that an earlier run started with this state folder."""
    record = folder / "provider"
    if not record.exists():
        return None
    return ContainedNode(folder) if record.read_text() == ContainedNode.__name__ else KindCluster(folder)


def local_cluster(folder: Path) -> Cluster:
    if cluster := existing_cluster(folder):
        return cluster
    require_engine_platform()
    # kind goes first: the contained node needs Debian's containerd, which conflicts with Docker's.
    if (no_kind := KindCluster.obstacle()) is None:
        return KindCluster(folder)
    if (no_node := ContainedNode.obstacle()) is None:
        return ContainedNode(folder)
    raise UnavailableError(
        f"no local cluster can run here. kind needs Docker, but {no_kind}. The contained node needs root on"
        f" cgroup v1, but {no_node}. Install and start Docker, let this user use it, and try again."
    )
