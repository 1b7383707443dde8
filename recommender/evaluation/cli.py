"""`tagsite evaluate`."""

import sys
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recommender.errors import OptionError, RecommenderError
from recommender.evaluation import Report, Settings, evaluate
from recommender.evaluation.method_specs import GROUPS
from recommender.evaluation.reporting import terminal
from recommender.evaluation.runner import validate_output_path
from recommender.evaluation.settings import CHOICES, split_comma_list
from recommender.folksonomy import Folksonomy
from recommender.reading import add_read_arguments, read_options

DESCRIPTION = (
    "Compare tag recommenders on past posts. With no options, this runs the fast methods "
    "under each protocol that the posts support."
)
_LIST_ARGUMENT: dict[str, Any] = {"type": split_comma_list, "action": "extend", "metavar": "A,B"}


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(prog="tagsite evaluate", description=DESCRIPTION, allow_abbrev=False)
    add_arguments(parser)
    parser.epilog = "To evaluate a collection of the site, give --collection NAME instead of FILE."
    try:
        run(vars(parser.parse_args(argv)))
    except RecommenderError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="posts, as `import_tags` reads them"
    )
    _add_general_arguments(parser.add_argument_group("what to run").add_argument)
    _add_hide_tags_arguments(parser.add_argument_group("hide-tags").add_argument)
    parser.add_argument_group("last-post").add_argument(
        "--metrics",
        choices=CHOICES["metrics"],
        help="tagrec uses the definitions and cleaning of Kowald and Lex (default: textbook)",
    )
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the report as JSON instead of tables")
    add("--html", type=Path, metavar="FILE", help="also write one web page, with plots")
    add("--predictions", metavar="FILE", help="also write each case's tags, as JSON Lines")
    add_read_arguments(parser)


def run(arguments: Mapping[str, Any], posts: Folksonomy | None = None) -> None:
    """Evaluate `posts`, or else the file that `arguments` names, and print the report."""
    file, html_path = arguments.get("file"), arguments.get("html")
    if (posts is None) == (file is None):
        raise OptionError("Give either a FILE of posts or --collection NAME.")
    if html_path:
        other_paths = file, arguments.get("test"), arguments.get("predictions")
        validate_output_path("--html", Path(html_path), other_paths)
    if any(":" in method for method in arguments.get("methods") or ()):
        sys.path.append(str(Path.cwd()))  # for --methods module:Class
    options = {name: arguments.get(name) for name in Settings.__struct_fields__}
    with terminal.show_progress() as progress:
        report = evaluate(
            arguments["file"] if posts is None else posts,
            test=arguments.get("test"),
            predictions=arguments.get("predictions"),
            read_options=read_options(arguments),
            workers=arguments.get("workers"),
            progress=progress,
            **{name: value for name, value in options.items() if value is not None},
        )
    try:
        if arguments.get("json"):
            terminal.print_json(report.to_json())
        else:
            terminal.print_report(report)
    finally:
        # Write the page even if a pager closed standard output.
        if html_path:
            _write_html(report, Path(html_path))


def _add_general_arguments(add: Any) -> None:
    add("--protocol", choices=CHOICES["protocol"], help="default: each that the posts support")
    add(
        "--methods",
        **_LIST_ARGUMENT,
        help=f"method names, module:Class, or the groups {', '.join(GROUPS)}. Options follow "
        "colons, as in rank-p,rank-p:alpha=0.2:n=50",
    )
    add("--test", metavar="FILE", help="test on these posts, and train on all the others")
    add("--seed", type=int, help="for folds, hidden tags and methods (default: 0)")
    add(
        "--min-uses",
        type=int,
        metavar="N",
        help="drop tags on fewer resources (default: 10 for hide-tags, 1 for last-post)",
    )
    add("--drop-automatic", action="store_true", help="drop machine-made tags, such as sys:unfiled")
    add("--order", choices=CHOICES["order"], help="what runs from old to new, instead of times")
    add("--max-cases", type=int, metavar="N", help="test a random sample of the cases")
    add("--workers", type=int, metavar="N", help="processes to run (default: one for each core)")


def _add_hide_tags_arguments(add: Any) -> None:
    add(
        "--paper",
        action="store_true",
        help="the protocol of Font, Serrà and Serra: a random split, their alpha and beta, and K "
        "and Q chosen on the test folds. It overestimates accuracy",
    )
    add(
        "--split",
        choices=CHOICES["split"],
        help="default: user if the posts have users, else time if they have times, else random",
    )
    add("--folds", type=int, metavar="N", help="default: 10")
    add(
        "--given",
        **_LIST_ARGUMENT,
        help=f"what methods get besides the remaining tags: {', '.join(CHOICES['given'])}",
    )
    add("--hide", choices=CHOICES["hide"], help="which of a post's tags to hide (default: some)")
    add(
        "--tune",
        action="store_true",
        default=None,
        help="choose alpha, beta, K and Q on training data (the default, except with --paper)",
    )
    add(
        "--experiments",
        "--experiment",
        **_LIST_ARGUMENT,
        help=f"the paper's further experiments: {', '.join(CHOICES['experiments'])}",
    )
    add("--query", **_LIST_ARGUMENT, help="show these tags' candidates, and each rule's threshold")


def _write_html(report: Report, path: Path) -> None:
    try:
        path.write_text(report.to_html(), encoding="utf-8", errors="replace")
    except OSError as error:
        raise OptionError(f"Cannot write {path}: {error.strerror}.") from None
    print(f"Wrote {path}", file=sys.stderr)
