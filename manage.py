#!/usr/bin/env python3
"""Tagsite's command line. `python manage.py help` lists the commands."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

VENV = Path(__file__).resolve().parent / ".venv"
# Several, because another project's environment may well have Django.
DEPENDENCIES = ("celery", "django", "numba", "pgmq", "rattler")

if __name__ == "__main__":
    if not all(map(find_spec, DEPENDENCIES)):
        python = VENV / "bin" / "python"
        if not python.exists() or Path(sys.prefix).resolve() == VENV.resolve():
            sys.exit("Tagsite's dependencies are not installed. Run `make install` first.")
        os.execv(python, [str(python), *sys.argv])

    from tagsite.cli import main

    sys.exit(main())
