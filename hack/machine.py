"""Where things live on this machine, and how commands run on it."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HACK = ROOT / "hack"
REQUIREMENTS = ROOT / "requirements"
STATE = ROOT / ".local"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spyreform"


class UnavailableError(Exception):
    """This machine cannot do what was asked. The message says why, and what to do."""


class CommandError(subprocess.CalledProcessError):
    """A failed command, with what it printed."""

    def __str__(self) -> str:
        return (
            f"{self.stdout}{self.stderr}\nExit status {self.returncode} from: {shlex.join(self.cmd)}".lstrip()
        )


def run(
    *command: str | Path, env: Mapping[str, str] | None = None, input: str | None = None, check: bool = True
) -> subprocess.CompletedProcess[str]:
    """Run a command quietly in the repository's root, with `env` added to the environment."""
    arguments = [str(argument) for argument in command]
    result = subprocess.run(
        arguments,
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        text=True,
    )
    if check and result.returncode:
        raise CommandError(result.returncode, arguments, result.stdout, result.stderr)
    return result


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def step(doing: str) -> Iterator[None]:
    say(f"==> {doing}")
    began = time.monotonic()
    yield
    say(f"    {doing}: done in {time.monotonic() - began:.0f} s")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs away from `path`. The kernel lets go of the lock however this process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"==> Waiting for another run that is using {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install_debian_packages(*packages: str) -> None:
    """Install those that are missing, if this is root on a system with apt."""
    if not shutil.which("apt-get"):
        raise UnavailableError(f"this needs a system with apt, to install {', '.join(packages)}")
    with locked(CACHE / "apt"):
        missing = [package for package in packages if not _is_installed(package)]
        if not missing:
            return
        if os.geteuid() != 0:
            raise UnavailableError(f"packages are missing: run `sudo apt-get install {' '.join(missing)}`")
        with step(f"Installing with apt: {', '.join(missing)}"):
            apt = ("apt-get", "--yes", "--no-install-recommends", "--option=DPkg::Lock::Timeout=300")
            run(*apt, "update")
            # Without --no-remove, Debian's containerd would push out Docker's.
            run(*apt, "install", "--no-remove", *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def _is_installed(package: str) -> bool:
    status = run("dpkg-query", "--show", "--showformat=${db:Status-Status}", package, check=False)
    return status.stdout == "installed"


@contextmanager
def exit_on_failure() -> Iterator[None]:
    """For a command's entry point: what is wrong with the machine needs a message, not a traceback."""
    try:
        yield
    except (UnavailableError, CommandError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
