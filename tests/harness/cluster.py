"""The images that cluster tests can name."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from hack import images, models
from hack.cluster import Cluster


@dataclass(frozen=True)
class Images:
    spyreform: str
    engine: str
    traefik: str
    tiny_model: str
    smollm_model: str


def load_images(cluster: Cluster) -> Images:
    builder = cluster.builder
    # The engine's takes as long as all the others, and each uses one core.
    with ThreadPoolExecutor() as threads:
        engine = threads.submit(lambda: cluster.load(images.engine_image(builder)))
        return Images(
            spyreform=cluster.load(images.spyreform_image(builder, cluster.folder)),
            traefik=cluster.load(images.traefik_image(builder)),
            tiny_model=cluster.load(images.model_image(builder, models.tiny_model())),
            smollm_model=cluster.load(images.model_image(builder, models.smollm_model())),
            engine=engine.result(),
        )
