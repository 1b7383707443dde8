"""The methods that have a name: the built-in ones, and those of installed packages.

A class is imported only when its method is used, which keeps start-up fast.
"""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from recommender.errors import OptionError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "tagsite.methods"

# Each built-in method's class, as `module:Class` under `recommender.methods`.
METHODS = {
    "blend": "blend:Blend",
    # Font, Serrà and Serra (2013), and their baselines
    "sim-p": "cooccurrence:SimP",
    "sim-st": "cooccurrence:SimST",
    "sim-kp": "cooccurrence:SimKP",
    "sim-lr": "cooccurrence:SimLR",
    "rank-p": "cooccurrence:RankP",
    "rank-st": "cooccurrence:RankST",
    "rank-kp": "cooccurrence:RankKP",
    "rank-lr": "cooccurrence:RankLR",
    "rank-fix": "cooccurrence.baselines:RankFix",
    "sim-fix": "cooccurrence.baselines:SimFix",
    "repeated": "cooccurrence.baselines:Repeated",
    "random": "cooccurrence.baselines:Random",
    "gw": "cooccurrence.gw:GW",
    "sz": "cooccurrence.sz:SZ",
    # Kowald and Lex (2015)
    "mp-r": "personalised.most_popular:MPr",
    "mp-ur": "personalised.most_popular:MPur",
    "cf": "personalised.cf:CF",
    "lda": "personalised.lda:LDA",
    "pitf": "personalised.pitf:PITF",
    "folkrank": "personalised.folkrank:FolkRank",
    "girptm": "personalised.girptm:GIRPTM",
    "bll-ac": "personalised.bll:BLLAC",
    "bll-ac-mpr": "personalised.bll:BLLACMPr",
    "3lt-mpr": "personalised.three_layers:ThreeLayersMPr",
}


def list_method_names() -> list[str]:
    return [*METHODS, *find_entry_points()]


def import_method(name: str) -> object:
    if name in METHODS:
        return resolve_name(f"recommender.methods.{METHODS[name]}")
    if (entry_point := find_entry_points().get(name)) is None:
        names = ", ".join(list_method_names())
        raise OptionError(f"There is no method {name!r}. Choose from {names}.")
    try:
        return entry_point.load()
    except Exception as error:  # Importing a third party's module can raise anything.
        message = f"Cannot import the method {name!r} from {entry_point.value}: {error!r}."
        raise OptionError(message) from error


def get_method_name(model_class: type) -> str:
    """Return the registered name of `model_class`, or its `module:Class` if it has none."""
    path = f"{model_class.__module__}:{model_class.__qualname__}"
    for name, relative_path in METHODS.items():
        if path == f"recommender.methods.{relative_path}":
            return name
    for name, entry_point in find_entry_points().items():
        # An entry point may name a package that re-exports the class.
        if entry_point.attr == model_class.__qualname__ and import_method(name) is model_class:
            return name
    return path


@cache
def find_entry_points() -> dict[str, EntryPoint]:
    """Return the installed methods by name. They cannot replace a built-in one."""
    from importlib.metadata import entry_points

    installed = {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
    return {name: installed[name] for name in sorted(installed) if name not in METHODS}
