"""Installing programs from conda-forge."""

import asyncio
import subprocess
import sys
from pathlib import Path

from tagsite.core import file_locks


def ensure_installed(prefix: Path, *packages: str) -> Path:
    """Install `packages` in `prefix` once, and return its bin directory. Raises `OSError`."""
    marker_path = prefix / "complete"
    if not marker_path.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with file_locks.hold_lock(prefix):
            if not marker_path.exists():
                _install_in_subprocess(prefix, packages)
                marker_path.touch()
    return prefix / "bin"


def _install_in_subprocess(prefix: Path, packages: tuple[str, ...]) -> None:
    """Use a subprocess, because rattler's native threads ignore Ctrl-C and break after a fork."""
    print(f"Downloading {', '.join(packages)} from conda-forge into {prefix}", file=sys.stderr)
    command: list[str | Path] = [sys.executable, "-m", __name__, prefix.resolve(), *packages]
    process = subprocess.run(
        command, cwd=Path(__file__).parents[3], stderr=subprocess.PIPE, text=True
    )
    if process.returncode:
        raise OSError(process.stderr.strip().rpartition("\n")[2])


async def _install(prefix: str, *packages: str) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(" ".join(str(error).split()))
