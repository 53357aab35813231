"""A pod without a node: the real sidecar and compiler, a scripted engine, and a client that never stops."""

import asyncio
import itertools
import threading
from concurrent.futures import Future

from spyreform.api.deployment import Backend, Whitespace
from spyreform.report import ADMIN_PORT
from spyreform_operator.builders.pod import engine_id_of
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from tests.control_plane.kubelet import new_address, read_catalog, set_ready
from tests.harness.sidecar import CatalogFolder, start_sidecar
from tests.harness.waiting import eventually
from tests.sidecar.lifecycle.stage import Engine, text_of

CALL_SECONDS = 0.02


class ServingPod:
    """The engine answers a literal regex with itself, so an answer shows which revision was served."""

    def __init__(self, namespace, path, pod=None, scripts=None):
        """With a pod, it starts unready, and `follow` does the kubelet's part."""
        self._namespace = namespace
        self._pod = pod
        self._scripts = scripts or {}
        self._folder = CatalogFolder(path)
        self._projecting = threading.Lock()
        self._address = new_address()
        self._answers = {}
        self._stop = threading.Event()
        self._started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        starts_ready = self._pod is None
        if starts_ready:
            [self._pod] = eventually(self._namespace.pods)
        self._thread.start()
        self._loop, self._sidecar = self._started.result(timeout=120)
        self.project()
        if starts_ready:
            asyncio.run_coroutine_threadsafe(self._sidecar.in_phase("Ready"), self._loop).result()
        self._set_ready(starts_ready)
        return self

    def follow(self):
        """Projects the catalog, and passes the readiness on. Returns the sidecar's report."""
        with self._projecting:
            self._folder.show(read_catalog(self._namespace))
        report = asyncio.run_coroutine_threadsafe(self._sidecar.until(bool), self._loop).result()
        if report.phase == "Ready" and not self.ready:
            self._set_ready(True)
        return report

    def _set_ready(self, ready):
        self.ready = ready
        set_ready(self._namespace, self._pod["metadata"]["name"], self._address, ready)

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def project(self):
        """As the kubelet does. Returns once the sidecar has read the ConfigMaps as they are now."""
        with self._projecting:
            self._folder.show(read_catalog(self._namespace))
            read = self._sidecar.until(lambda report: report.catalog == self._folder.catalog.digest)
            asyncio.run_coroutine_threadsafe(read, self._loop).result()

    def keep_calling(self, *names):
        self._answers |= {name: [] for name in names}
        self.answers()

    def answers(self):
        """Each schema's answers and errors so far, without repeats, once the client has called again."""
        counts = {name: len(answers) for name, answers in self._answers.items()}
        eventually(lambda: all(len(self._answers[name]) > count + 1 for name, count in counts.items()))
        return {name: [text for text, _ in itertools.groupby(each)] for name, each in self._answers.items()}

    async def _run(self):
        options = {"admin": (self._address, ADMIN_PORT), "engine_id": engine_id_of(self._pod)}
        async with (
            Engine() as engine,
            local_analyzer(Backend.XGRAMMAR, Whitespace.COMPACT) as analyzer,
            start_sidecar(self._folder, analyzer, engine.url, **options) as sidecar,
        ):
            self.engine = engine
            engine.scripts |= self._scripts
            self._started.set_result((asyncio.get_running_loop(), sidecar))
            while not self._stop.is_set():
                for name, answers in list(self._answers.items()):
                    answers.append(await text_of(sidecar, name))
                await asyncio.sleep(CALL_SECONDS)
