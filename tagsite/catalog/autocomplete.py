"""Prefix completion and spelling correction for tags. Other users' private tags stay hidden."""

from string import ascii_lowercase

from django.db.models import Max, Q, QuerySet

from recommender.normalization import make_tag_key
from tagsite.catalog import display_names
from tagsite.catalog.models import Assignment, Post, Tag
from tagsite.catalog.vocabulary import get_stored_search_form

MAX_COMPLETIONS = 10
# In a shorter word, one changed letter usually gives another real word.
TYPO_WORD_LENGTHS = range(5, 31)
# A typo is corrected if it has fewer than `RARE_USES` uses, to a tag with `MIN_USE_RATIO` times
# as many.
RARE_USES = 5
MIN_USE_RATIO = 3


def get_public_tags(collection_id: int) -> QuerySet[Tag]:
    """Return the collection's public tags, most used first."""
    return Tag.objects.filter(collection=collection_id).filter_public().order_by("-uses", "key")


def complete_tag(collection_id: int, text: str) -> list[Tag]:
    """Return the tags that start with `text`, or have an alias that does, an exact match first."""
    key = make_tag_key(text)
    has_prefix = Q(search__startswith=get_stored_search_form(text))
    tags, public_tags = Tag.objects.filter(collection=collection_id), get_public_tags(collection_id)
    # Each branch of the union has an index of its own.
    candidate_ids = (
        public_tags.filter(has_prefix)
        .values("pk")[:MAX_COMPLETIONS]
        .union(
            tags.filter(has_prefix, alias_of__isnull=False).values("alias_of"),
            tags.filter(key=key).values("pk"),
            all=True,
        )
    )
    candidates = Tag.objects.filter(pk__in=candidate_ids).filter_public()
    return sorted(candidates, key=lambda tag: (tag.key != key, -tag.uses, tag.key))[
        :MAX_COMPLETIONS
    ]


def complete_own_tag(collection_id: int, tagger_id: int, text: str) -> list[Tag]:
    """Return the tagger's tags that start with `text` and have no public use, as last spelled."""
    rows = (
        Assignment.objects.filter(
            post__tagger=tagger_id,
            tag__collection=collection_id,
            tag__search__startswith=get_stored_search_form(text),
            tag__uses=0,
            tag__alias_of=None,
        )
        .exclude(tag__state=Tag.State.BLOCKED)
        .values_list("tag")
        .annotate(last_post_id=Max("post"))
        .order_by("tag__search", "tag")[:MAX_COMPLETIONS]
    )
    post_ids_by_tag = dict(rows)
    posts = Post.objects.select_related("spelling").in_bulk(post_ids_by_tag.values())
    tags = Tag.objects.in_bulk(post_ids_by_tag)
    return [
        Tag(pk=pk, name=display_names.get_display_name(tags[pk], posts[post_id]), uses=0)
        for pk, post_id in post_ids_by_tag.items()
        if pk in tags and post_id in posts
    ]


def find_common_spelling(collection_id: int, text: str) -> Tag | None:
    """Return a far more common tag that differs from `text` by punctuation, accents or one typo."""
    key, form = make_tag_key(text), get_stored_search_form(text)
    forms = [form, *_generate_typos(form)] if len(form) in TYPO_WORD_LENGTHS else [form]
    tags = get_public_tags(collection_id).filter(search__in=forms).order_by()
    typed_uses = sum(tag.uses for tag in tags if tag.key == key)
    corrections = [
        tag
        for tag in tags
        if tag.uses >= MIN_USE_RATIO * max(typed_uses, 1)
        and (tag.search == form or typed_uses < RARE_USES)
    ]
    return max(corrections, key=lambda tag: (tag.search == form, tag.uses), default=None)


def _generate_typos(word: str) -> set[str]:
    """Return the strings at one deletion, transposition, substitution or insertion of a letter."""
    letters = {*ascii_lowercase, *filter(str.isalpha, word)}
    variants = {word + letter for letter in letters}
    for index, character in enumerate(word):
        if character.isalpha():
            head, tail = word[:index], word[index + 1 :]
            variants |= {head + tail, head + tail[:1] + character + tail[1:]}
            variants |= {head + new + rest for new in letters for rest in (tail, character + tail)}
    return variants
