"""Make .venv, or bring it up to date."""

import sys

from hack.cache import digest
from hack.installers import install_pins, uv
from hack.machine import REQUIREMENTS, ROOT, STATE, exit_on_failure, locked, run, step
from hack.tools import tools

VENV = ROOT / ".venv"


def main() -> None:
    python = VENV / "bin/python"
    pins = REQUIREMENTS / "dev.txt"
    installed = VENV / f".installed-{digest([pins, ROOT / 'pyproject.toml', str(ROOT)])}"
    with locked(STATE / "venv"):
        if installed.exists() and python.exists():
            return
        for outdated in VENV.glob(".installed-*"):
            outdated.unlink()
        # The pins need wheels, and are known to have them for 3.11.
        interpreter = sys.executable if sys.version_info[:2] == (3, 11) else tools("python") / "python3"
        with step("Installing the project and its test tools into .venv"):
            if not python.exists():
                uv("venv", "--allow-existing", "--python", interpreter, VENV)
            install_pins(python, pins)
            uv("pip", "install", "--python", python, "--no-deps", "--editable", ROOT)
            # As pip would. Where Python may not write bytecode, every process would compile its imports anew.
            run(python, "-m", "compileall", "-qq", "-j0", VENV / "lib", check=False)
        installed.touch()


if __name__ == "__main__":
    with exit_on_failure():
        main()
