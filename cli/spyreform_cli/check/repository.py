"""Reads files as they were at one commit of a git repository, and before it."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spyreform_cli.errors import CliError

# Git sets these for its hooks. They would make whichever folder git runs in the top of the work tree.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


@dataclass(frozen=True)
class Commit:
    root: Path
    """The top of the work tree. The names of files are relative to it."""
    id: str

    @classmethod
    def find(cls, ref: str, near: Path) -> Self | None:
        """In the repository that holds `near`, which may have been deleted. Raises CliError if none does."""
        folder = next(each for each in (near, *near.parents) if each.is_dir())
        root = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
        found = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return cls(root, found.decode().strip()) if found else None

    def has(self, name: Path) -> bool:
        return bool(_git(self.root, "ls-tree", self.id, "--", name))

    def files_with(self, word: str) -> list[Path]:
        found = _git(self.root, "grep", "--no-color", "-lzF", "-e", word, self.id, "--")
        return [Path(each.removeprefix(f"{self.id}:")) for each in _fields(found)]

    def read(self, name: Path) -> bytes:
        return _git(self.root, "cat-file", "blob", f"{self.id}:{name.as_posix()}")

    def versions(self, name: Path) -> Iterator[bytes]:
        """From this commit back to the file's creation, through renames.

        The commits inside a merged branch are left out: only the merge was ever deployed.
        """
        yield self.read(name)
        options = ("--first-parent", "-m", "--follow", "--raw", "--no-abbrev", "--no-show-signature")
        fields = iter(_fields(_git(self.root, "log", *options, "--format=", "-z", self.id, "--", name)))
        for change in fields:
            _, _, before, _, status = change.split()
            if status[0] in "AC":
                return
            for _ in range(2 if status[0] == "R" else 1):
                next(fields)  # Its name, and for a rename its earlier name.
            yield _git(self.root, "cat-file", "blob", before)

    def is_shallow(self) -> bool:
        return _git(self.root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def _fields(output: bytes) -> Sequence[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _git(folder: Path, *arguments: str | Path) -> bytes:
    """Exit code 1 is how these commands say that they found nothing."""
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments], cwd=folder, env=environment, capture_output=True
        )
    except OSError as error:
        raise CliError(f"git cannot be run: {error.strerror}.") from error
    if done.returncode not in (0, 1):
        raise CliError(*f"git: {done.stderr.decode(errors='replace').strip()}".split("\n"))
    return done.stdout
