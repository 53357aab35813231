"""Notices when the manifests that `serve` follows have changed."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from spyreform_cli.manifests import KINDS, Manifests, is_manifest_name, manifests_in, read_texts
from spyreform_cli.serve.partial_writes import PartialWrites
from spyreform_cli.terminal import print_lines
from spyreform_cli.text_files import STDIN


class WatchedFiles:
    def __init__(self, paths: Sequence[Path], clock: Callable[[], float] = time.monotonic) -> None:
        self._paths = paths
        self._texts: dict[str, str] = {}
        """What is in force, by the name of its file."""
        self._partial_writes = PartialWrites(clock)
        self._read = self._seen = self._stamps()

    def read(self) -> Manifests:
        """Raises CliError."""
        # In a folder, a file that is broken past recognition would pass for another tool's, and so for a
        # deletion. One that is named is always read.
        texts = dict(read_texts([*filter(Path.exists, map(Path, self._texts)), *self._paths]))
        for name, whole in self._texts.items():
            if name in texts and self._partial_writes.is_partial(name, whole, texts[name]):
                print_lines(f"{name} looks half written, so what it held stays for now.")
                texts[name] = whole
        manifests = manifests_in(texts.items())
        self._texts = {name: text for name, text in texts.items() if any(kind in text for kind in KINDS)}
        return manifests

    def have_changed(self) -> bool:
        """True once a change has stood from one call to the next, because editors save in several steps."""
        before, self._seen = self._seen, self._stamps()
        if self._seen != before or (self._seen == self._read and not self._partial_writes.has_settled()):
            return False
        self._read = self._seen
        return True

    def _stamps(self) -> dict[Path, tuple[int, int, int]]:
        stamps = {}
        for file in self._files():
            with suppress(OSError):
                stat = file.stat()
                stamps[file] = (stat.st_ino, stat.st_ctime_ns, stat.st_size)
        return stamps

    def _files(self) -> Iterator[Path]:
        for path in self._paths:
            if path != STDIN and not path.is_dir():
                yield path
            for folder, inner, names in os.walk(path):
                inner[:] = [name for name in inner if not name.startswith(".")]
                yield from (Path(folder, name) for name in names if is_manifest_name(Path(name)))
