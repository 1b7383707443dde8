"""`ReadOptions` as command-line arguments."""

from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from recommender.errors import ReadError
from recommender.reading.formats import FORMATS
from recommender.reading.options import DATE_ORDERS, ROLES, SEPARATORS, TIME_UNITS, ReadOptions


def add_read_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("reading the file").add_argument
    add_argument("--format", choices=list(FORMATS), help="the file's format (default: detected)")
    add_argument(
        "--column",
        action="append",
        metavar="ROLE=NAME",
        help=f"map a role to a column; repeatable. Roles: {', '.join(ROLES)}",
    )
    add_argument(
        "--ignore-column",
        action="append",
        metavar="NAME",
        help="read the file as if it lacked this column; repeatable",
    )
    add_argument("--sheet", metavar="NAME", help="a workbook's sheet (default: the one with tags)")
    add_argument("--separator", help="the column separator: one character, or tab")
    add_argument(
        "--tag-separator",
        help=f"the tag separator: {', '.join(SEPARATORS)}, list, angle, none, or any text",
    )
    add_argument("--encoding", help="the file's encoding, such as cp1252 (default: UTF-8)")
    add_argument("--date-order", choices=DATE_ORDERS, help="the order of a date like 01/02/2024")
    add_argument(
        "--time-unit", choices=TIME_UNITS, help="the unit of a numeric time (days: as in Excel)"
    )
    add_argument(
        "--skip-bad-rows", action="store_true", help="count and skip bad rows instead of stopping"
    )


def read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Build the options from the parsed `arguments` that `add_read_arguments` declared."""
    columns = {}
    for pair in arguments.get("column") or ():
        role, equals_sign, name = pair.partition("=")
        if not equals_sign:
            raise ReadError(f"--column takes ROLE=NAME, as in tags=keywords, not {pair!r}.")
        columns[role.strip()] = name.strip()
    option_names = {field.name for field in fields(ReadOptions)} & arguments.keys()
    values = {name: arguments[name] for name in option_names}
    values |= {"columns": columns, "ignore_columns": tuple(arguments.get("ignore_column") or ())}
    return ReadOptions(**values)
