"""`evaluate`: validate the options, load the posts, plan every protocol, then run them.

Modules that use the co-occurrence methods are imported on demand, because importing numba takes
as long as a whole last-post run of a fast method.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from recommender.errors import OptionError
from recommender.evaluation import method_specs
from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.method_specs import MethodSpec
from recommender.evaluation.plan import CrossValidationPlan, resolve_defaults
from recommender.evaluation.predictions import ProtocolPredictions, write_predictions
from recommender.evaluation.protocols.last_post import LastPostPlan, run_last_post
from recommender.evaluation.report import Report
from recommender.evaluation.results import Experiment, Omission, ScoredQuery
from recommender.evaluation.settings import Protocol, Settings, UnsuitableDataError
from recommender.evaluation.sources import Source, load_dataset
from recommender.evaluation.workers import ProgressCallback, WorkerPool
from recommender.reading import ReadOptions

ProtocolRun = Callable[[WorkerPool], tuple[Any, ProtocolPredictions | None]]


def evaluate(
    source: Source,
    /,
    *,
    test: Source | None = None,
    predictions: str | os.PathLike[str] | None = None,
    read_options: ReadOptions | None = None,
    workers: int | None = None,
    progress: ProgressCallback = lambda stage, fraction: None,
    **options: object,
) -> Report:
    """Evaluate methods on the public posts of `source`, which is a file or an iterable of posts.

    With `test`, methods train on `source` and are tested on `test`. `predictions` is the path of a
    file to write. `options` are the fields of `Settings`. Scores do not depend on `workers`.
    """
    arguments = method_specs.list_method_arguments(options.get("methods", ()))
    specs = method_specs.parse_methods(arguments)
    labels = [method_specs.format_method_argument(argument) for argument in arguments]
    requested = Settings.from_options(options | {"methods": labels})
    _validate_arguments(requested, test, predictions, workers)
    if predictions is not None:
        validate_output_path("--predictions", Path(predictions), [source, test])
    worker_count = workers or os.process_cpu_count() or 1
    pool = WorkerPool(worker_count if all(spec.is_importable for spec in specs) else 0, progress)

    dataset = load_dataset(source, test, read_options or ReadOptions(), progress)
    filtered = FilteredPosts.from_posts(dataset.posts, requested, dataset.is_test)
    settings, split_reason = resolve_defaults(requested, filtered.posts)
    prepare = partial(_prepare_protocol, filtered, settings, split_reason, predictions is not None)
    runs, omissions = _prepare_protocols(requested, specs, prepare)

    query: list[ScoredQuery] = []
    if settings.query:
        from recommender.evaluation.query_thresholds import score_query

        query = score_query(filtered, settings)
    experiments: list[Experiment] = []
    if settings.experiments:
        from recommender.evaluation.replications import run_replications

        experiments = run_replications(filtered, settings, pool)
    results, case_predictions = {}, []
    for protocol, run in runs.items():
        results[protocol], protocol_predictions = run(pool)
        case_predictions.append(protocol_predictions)
    if predictions is not None:
        write_predictions(Path(predictions), filter(None, case_predictions))
    return Report(
        settings=settings,
        data=dataset.summary,
        omissions=omissions,
        hide_tags=results.get("hide-tags"),
        last_post=results.get("last-post"),
        experiments=experiments,
        query=query,
    )


def validate_output_path(option: str, path: Path, sources: Iterable[object]) -> None:
    """Fail before the evaluation starts if `path` is not writable or is one of `sources`."""
    if path.is_dir() or not path.parent.is_dir():
        raise OptionError(f"{option} needs a file name in an existing directory, not {path}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise OptionError(f"{option} names {path}, which is not writable.")
    for source in sources:
        if isinstance(source, str | os.PathLike) and _is_same_file(path, Path(source)):
            raise OptionError(f"{option} names {source}, which would be overwritten.")


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _validate_arguments(
    settings: Settings, test: object, predictions: object, workers: int | None
) -> None:
    if workers is not None and workers < 1:
        raise OptionError(f"--workers must be 1 or more, not {workers}.")
    if test is not None and (settings.split or settings.folds != Settings().folds):
        raise OptionError("--test gives the split, so --split and --folds do not apply.")
    if predictions is not None and not _list_protocols(settings):
        raise OptionError("--predictions covers the protocols only. Add --protocol or --methods.")


def _list_protocols(settings: Settings) -> Sequence[Protocol]:
    if settings.protocol:
        return [settings.protocol]
    if (settings.experiments or settings.query) and not settings.methods:
        return []
    return get_args(Protocol)


def _prepare_protocols(
    settings: Settings,
    specs: Sequence[MethodSpec],
    prepare: Callable[[Protocol, list[MethodSpec]], ProtocolRun],
) -> tuple[dict[Protocol, ProtocolRun], list[Omission]]:
    """A protocol that the posts do not suit is an error if it was requested, and else omitted."""
    runs: dict[Protocol, ProtocolRun] = {}
    omissions: list[Omission] = []
    for protocol in _list_protocols(settings):
        selected, omitted = method_specs.select_methods(specs, protocol, settings)
        try:
            if selected:
                runs[protocol] = prepare(protocol, selected)
            omissions += omitted
        except UnsuitableDataError as error:
            if protocol in settings.get_required_protocols():
                raise
            omissions.append(Omission(protocol, str(error)))
    if omissions and not runs:
        reasons = "".join(f"\n{omission.what}: {omission.why}" for omission in omissions)
        raise UnsuitableDataError(f"Nothing can be evaluated.{reasons}")
    return runs, omissions


def _prepare_protocol(
    filtered: FilteredPosts,
    settings: Settings,
    split_reason: str | None,
    keep_predictions: bool,
    protocol: Protocol,
    specs: list[MethodSpec],
) -> ProtocolRun:
    if protocol == "last-post":
        return partial(run_last_post, LastPostPlan.create(filtered, settings), specs)
    from recommender.evaluation.protocols.hide_tags import run_hide_tags

    plan = CrossValidationPlan.create(filtered, settings)
    return partial(
        run_hide_tags, plan, specs, split_reason=split_reason, keep_predictions=keep_predictions
    )
