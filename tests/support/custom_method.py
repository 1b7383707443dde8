"""The code samples in docs/methods.md, which define and use a third-party method."""

import re
import tomllib
from pathlib import Path

import recommender

ROOT = Path(recommender.__file__).parent.parent
MODULE, COMMAND, SCRIPT, PYPROJECT, CONTRACT_TEST = re.findall(
    r"(?s)```\w+\n(.*?)```", (ROOT / "docs/methods.md").read_text()
)


def install_entry_points(directory, **extra_entry_points):
    """Write the metadata that pip writes for PYPROJECT."""
    ((group, entry_points),) = tomllib.loads(PYPROJECT)["project"]["entry-points"].items()
    lines = [f"{name} = {value}" for name, value in (entry_points | extra_entry_points).items()]
    metadata = directory / "popular-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: popular\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
