"""Run the named benchmarks, or all, and write their output to docs/benchmarks.md.

Usage: `python -m benchmarks [NAME...]`. The other benchmarks' sections are kept.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
INTRODUCTION = """# Benchmarks

`make bench` runs every benchmark on synthetic data in temporary homes, and writes this page.
`python -m benchmarks NAME` runs one. Machines drift, so compare the ratios, not the times.
"""
HEADING = "\n## "


def run_benchmark(name: str) -> str:
    """Run it in a subprocess, so that it inherits no memory or caches, and return its output."""
    command = [sys.executable, "-m", f"benchmarks.bench_{name}"]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line.rstrip())
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return "\n".join(lines).strip()


def write_section(name: str, output: str) -> None:
    stored = PAGE.read_text().split(HEADING)[1:] if PAGE.exists() else []
    sections = {section.partition("\n")[0]: section for section in stored}
    machine = f"{os.process_cpu_count()} {platform.machine()} cores"
    sections[name] = f"{name}\n\nMeasured on {machine}.\n\n```text\n{output}\n```\n"
    PAGE.write_text(HEADING.join([INTRODUCTION, *(sections[key] for key in sorted(sections))]))


if __name__ == "__main__":
    paths = sorted(Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or [path.stem.removeprefix("bench_") for path in paths]:
        print(f"\n{name}", flush=True)
        write_section(name, run_benchmark(name))
