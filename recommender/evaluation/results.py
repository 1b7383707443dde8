"""The fields of a report. `--json` prints exactly these."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from recommender.evaluation.settings import Convention, Settings, Split


class Estimate(Struct, frozen=True):
    """A mean and its 95% interval. A single user or case gives no interval."""

    mean: float
    low: float | None
    high: float | None


class FilterCounts(Struct, frozen=True):
    """The counts that remain after one filter."""

    step: str
    posts: int
    users: int
    resources: int
    tags: int
    assignments: int


class DataSummary(Struct, frozen=True):
    source: str | None
    reading: list[str]  # the reader's summary
    read_options: dict[str, Any] | None
    file_sha256: str | None
    posts_sha256: str
    users: int
    resources: int
    tags: int
    posts: int
    assignments: int
    timed_posts: int
    posts_per_resource: float
    tags_per_resource: dict[int, int]  # the number of resources for each number of tags
    test_source: str | None = None
    test_file_sha256: str | None = None


class Omission(Struct, frozen=True):
    what: str
    why: str


class Finding(Struct, frozen=True):
    """A claim of the paper. It holds if every pair differs in the claimed direction at LEVEL."""

    LEVEL: ClassVar[float] = 0.01

    claim: str
    holds: bool
    pairs: list[tuple[str, str]]
    exceptions: list[tuple[str, str]]
    largest_p: float
    # Whether every paired difference has its interval above zero. None if the cases differ.
    holds_by_interval: bool | None


class OptionChoice(Struct, frozen=True):
    """How the value of a swept option was chosen."""

    option: str
    chosen_on: Literal["training data", "test folds"]
    values: list[Any]  # one for each fold
    cases: list[int]  # the cases behind each fold's choice; with none, it keeps the default
    f_by_value: dict[str, float]  # on the data that `chosen_on` names


class SetScores(Struct, frozen=True):
    label: str
    method: str
    options: dict[str, Any]  # except `choice.option`
    choice: OptionChoice | None
    precision: Estimate
    recall: Estimate
    f: Estimate
    size: Estimate
    size_deviation: float
    f_without_repeats: float | None


class Comparison(Struct, frozen=True):
    """Kruskal-Wallis p values for two methods, and the paired difference of their F."""

    better: str
    worse: str
    f_difference: Estimate
    p_precision: float
    p_recall: float
    p_f: float


class HideTagsResults(Struct, frozen=True):
    filters: list[FilterCounts]
    cases: int
    interval_unit: Literal["user", "post"]
    entered_mean: float
    hidden_mean: float
    hidden_deviation: float
    repeated_cases: int  # those with the user and tag set of a training post
    results: list[SetScores]  # best first
    comparisons: list[Comparison]
    findings: list[Finding]
    split: Split | Literal["given"]  # "given" by --test
    split_reason: str | None  # why the split was chosen, if no option named it

    def __getitem__(self, label: str) -> SetScores:
        return {result.label: result for result in self.results}[label]


class RankingScores(Struct, frozen=True):
    label: str
    method: str
    options: dict[str, Any]
    f1: Estimate
    mrr: Estimate
    map: Estimate
    ndcg: Estimate
    aild: Estimate
    aip: Estimate
    fit_seconds: float
    suggest_seconds: float
    cpu_seconds: float
    peak_megabytes: float | None  # None except on Linux


class LastPostResults(Struct, frozen=True):
    filters: list[FilterCounts]
    metrics: Convention
    training_posts: int
    cases: int
    unseen_resources: int
    repeated_cases: int
    results: list[RankingScores]  # best first
    split: Literal["last-post", "given"]

    def __getitem__(self, label: str) -> RankingScores:
        return {result.label: result for result in self.results}[label]


class Variation(Struct, frozen=True):
    """One method under one condition of an experiment."""

    condition: str
    scores: SetScores


class Variations(Struct, frozen=True, tag="variations"):
    name: str
    filters: list[FilterCounts]
    cases: dict[str, int]  # for each condition
    rows: list[Variation]
    findings: list[Finding]


class SizeErrors(Struct, frozen=True, tag="size-errors"):
    name: str
    filters: list[FilterCounts]
    cases: dict[str, dict[int, int]]  # by method, then by tags suggested minus tags hidden


class Cell(Struct, frozen=True):
    entered: int
    hidden: int
    cases: int
    mean: float


class Grid(Struct, frozen=True, tag="grid"):
    name: str
    filters: list[FilterCounts]
    method: str
    measure: Literal["size", "f"]
    cells: list[Cell]


Experiment = Variations | SizeErrors | Grid


class Threshold(Struct, frozen=True):
    method: str
    threshold: float
    chosen: int


class ScoredQuery(Struct, frozen=True):
    """One query's candidates under one aggregation, best first, and each rule's threshold."""

    aggregation: str
    tags: list[str]
    scores: list[float]
    cuts: list[Threshold]


class Results(Struct, frozen=True):
    settings: Settings
    data: DataSummary
    omissions: list[Omission]
    hide_tags: HideTagsResults | None
    last_post: LastPostResults | None
    experiments: list[Experiment]
    query: list[ScoredQuery]
