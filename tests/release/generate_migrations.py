"""Write the digest of each migration to OUTPUT_DIRECTORY. See README.md."""

import ast
import hashlib
import inspect
import json
import sys
from pathlib import Path

import django
from django.db.migrations.loader import MigrationLoader


class ReferenceRemover(ast.NodeTransformer):
    """Removes imports, docstrings and `tagsite.*` references, which change when a module moves."""

    def visit_Import(self, node):
        return None

    def visit_ImportFrom(self, node):
        return None

    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Attribute(self, node):
        is_reference = ast.unparse(node).startswith("tagsite.")
        return ast.Name("tagsite") if is_reference else self.generic_visit(node)


def compute_digest(source):
    code = ast.unparse(ReferenceRemover().visit(ast.parse(source)))
    return hashlib.sha256(code.encode()).hexdigest()


def compute_migration_digests():
    return {
        ".".join(key): compute_digest(inspect.getsource(inspect.getmodule(migration)))
        for key, migration in sorted(MigrationLoader(None).disk_migrations.items())
        if migration.__module__.startswith("tagsite.")
    }


if __name__ == "__main__":
    from tagsite.local.scratch import temporary_home  # as the release names it

    with temporary_home():
        django.setup()
        digests = json.dumps(compute_migration_digests(), indent=2)
        Path(sys.argv[1], "migrations.json").write_text(digests + "\n")
