"""Selection: which ranked tags are suggested, and which of those are chosen."""

from collections.abc import Collection

from recommender.methods.blend.features.base import QueryContext, TopCandidates
from recommender.methods.blend.query_encoding import QueryEncoder
from recommender.methods.blend.scored_tags import ScoredTags

MIN_CHOSEN_PROBABILITY = 0.1
MIN_NEW_WORD_PROBABILITY = 0.03  # for a title word that neither the model nor the user has used
# Without input tags, title words fill the chosen set to this size. Otherwise one habitual tag
# would hide all that is known about the item.
MIN_CHOSEN_COUNT = 3
# An English function word may be chosen if this many taggers use it, as they do "can" and "off".
MIN_FUNCTION_WORD_TAGGERS = 3


def find_supported_tags(context: QueryContext, top: TopCandidates) -> list[int]:
    """Return the top tags that got a score from a group with evidence about the query."""
    has_evidence = [group.has_evidence(context) for group in context.groups]
    tags: list[int] = top.tags[top.group_scores[has_evidence].any(axis=0)].tolist()
    return tags


class Selector:
    def __init__(self, context: QueryContext, encoder: QueryEncoder, scored: ScoredTags) -> None:
        self._context = context
        self._encoder = encoder
        self._cutoff = scored.cutoff
        self._tags: list[int] = scored.tags.tolist()
        self._probabilities: list[float] = scored.probabilities.tolist()

    def select(self, excluded: Collection[str], supported: set[int]) -> tuple[list[int], int]:
        """Return indices of the scored tags, the chosen ones first, and how many are chosen."""
        query, tags, probabilities = self._context.query, self._tags, self._probabilities
        ranking = self._sort_and_filter(excluded)
        eligible = [
            index
            for index in ranking
            if probabilities[index] >= MIN_CHOSEN_PROBABILITY
            and tags[index] in supported
            and not self._is_function_word(tags[index])
        ]
        count = self._cutoff.choose_count(
            [probabilities[index] for index in eligible],
            sum(probabilities[index] for index in ranking),
            has_input_tags=len(query.input_tags) > 0,
        )
        chosen = eligible[:count]
        if count < MIN_CHOSEN_COUNT and not len(query.input_tags):
            title_words = set(query.title_words.tolist())
            chosen += [index for index in eligible[count:] if tags[index] in title_words]
            del chosen[MIN_CHOSEN_COUNT:]
        return list(dict.fromkeys(chosen + ranking)), len(chosen)

    def _sort_and_filter(self, excluded: Collection[str]) -> list[int]:
        """Return indices by descending probability, without those of tags not to be suggested.

        Those are excluded tags, improbable new words, and tags with the search form of an input
        tag or of a better candidate.
        """
        query, encoder = self._context.query, self._encoder
        tags, probabilities = self._tags, self._probabilities
        forms = encoder.hash_search_forms(tags)
        seen_forms = set(encoder.hash_search_forms(query.input_tags.tolist()))
        excluded_tags = set(query.excluded_tags.tolist())
        # Tags from `query.tag_count` on are built-in subjects, which were encoded after the query.
        excluded_tags.update(
            tag for tag in tags if tag >= query.tag_count and encoder.decode_tag(tag) in excluded
        )
        ranking = []
        for index in sorted(range(len(tags)), key=probabilities.__getitem__, reverse=True):
            is_new_word = query.first_new_word <= tags[index] < query.tag_count
            if is_new_word and probabilities[index] < MIN_NEW_WORD_PROBABILITY:
                continue
            if forms[index] not in seen_forms and tags[index] not in excluded_tags:
                seen_forms.add(forms[index])
                ranking.append(index)
        return ranking

    def _is_function_word(self, tag: int) -> bool:
        """Return whether `tag` is a function word in the language of the query's text."""
        function_words, word = (
            self._context.vocabulary.function_words,
            self._encoder.decode_tag(tag),
        )
        if word not in function_words:
            return False
        if function_words.is_english_function_word(word):
            tagger_count = self._context.counts.tag_tagger_counts.take(tag, mode="clip")
            if tagger_count >= MIN_FUNCTION_WORD_TAGGERS:
                return False
        query = self._context.query
        return word in query.title_function_words or (
            query.document is not None
            and word in function_words.find_in_text(f"{query.document.first_chunk} {word}")
        )
