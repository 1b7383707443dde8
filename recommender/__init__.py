"""The engine: posts in, suggestions out.

>>> model = recommender.fit("rank-p", recommender.read("tags.csv"))
>>> model.suggest(tags=["rain"])
"""

from recommender.embedding import Embedding
from recommender.errors import ModelFileError, OptionError, ReadError, RecommenderError, TagError
from recommender.folksonomy import Folksonomy, Post
from recommender.methods import fit, load
from recommender.model import Model, Options, Query, Suggestion
from recommender.reading import read
from recommender.registry import METHODS

__all__ = [
    "METHODS",
    "Embedding",
    "Folksonomy",
    "Model",
    "ModelFileError",
    "OptionError",
    "Options",
    "Post",
    "Query",
    "ReadError",
    "RecommenderError",
    "Suggestion",
    "TagError",
    "fit",
    "load",
    "read",
]
