"""The list of feature groups."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self, get_args, get_type_hints

from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.features.base import FeatureGroup
from recommender.methods.blend.features.description_matches import DescriptionMatches
from recommender.methods.blend.features.description_similarity import DescriptionSimilarity
from recommender.methods.blend.features.lexical import LexicalMatches
from recommender.methods.blend.features.popularity import Popularity
from recommender.methods.blend.features.post_knn import PostKnn
from recommender.methods.blend.features.relevance_feedback import RelevanceFeedback
from recommender.methods.blend.features.resource_history import ResourceHistory
from recommender.methods.blend.features.resource_knn import ResourceKnn
from recommender.methods.blend.features.resource_tags import ResourceTags
from recommender.methods.blend.features.tag_cooccurrence import TagCooccurrence
from recommender.methods.blend.features.title_cooccurrence import TitleCooccurrence
from recommender.methods.blend.features.user_history import UserHistory
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.structures import Bools


@dataclass(frozen=True, eq=False)
class FeatureGroups:
    """One field for each group, which is None if `without` disables the group.

    Groups run in this order. A full candidate set accepts no more tags, so the most precise
    sources come first.
    """

    lexical: LexicalMatches | None
    user_history: UserHistory | None
    description_matches: DescriptionMatches | None
    description_similarity: DescriptionSimilarity | None
    resource_tags: ResourceTags | None
    resource_history: ResourceHistory | None
    resource_knn: ResourceKnn | None
    post_knn: PostKnn | None
    tag_cooccurrence: TagCooccurrence | None
    title_cooccurrence: TitleCooccurrence | None
    relevance_feedback: RelevanceFeedback | None
    popularity: Popularity | None

    @classmethod
    def fit(
        cls, corpus: Corpus, mask: Bools, counts: SharedCounts, without: Collection[str]
    ) -> Self:
        groups = {
            name: None if group.option_name in without else group.fit(corpus, mask, counts)
            for name, group in GROUP_CLASSES.items()
        }
        return cls(**groups)  # type: ignore[arg-type]

    def items(self) -> Iterator[tuple[str, FeatureGroup]]:
        """Yield the name and the instance of each enabled group."""
        return ((name, group) for name, group in vars(self).items() if group is not None)


GROUP_CLASSES: dict[str, type[FeatureGroup]] = {
    name: get_args(annotation)[0] for name, annotation in get_type_hints(FeatureGroups).items()
}
OPTION_NAMES = tuple(dict.fromkeys(group.option_name for group in GROUP_CLASSES.values()))
