from tagsite.catalog.models import Tag


def spelling(person, text):
    found = person.get("/api/v1/tags/", {"q": text}).json()["spelling"]
    return found and (found["name"], found["uses"])


def test_the_exact_tag_comes_first_and_then_the_commonest(given, visitor):
    given(["rain"], *[["rainbow"]] * 2, *[["Rain Forest"]] * 3, ["brain"])
    assert list(visitor.get_completions("rain")) == ["rain", "Rain Forest", "rainbow"]
    assert visitor.get_completions("rain-f") == {"Rain Forest": 3}


def test_accents_and_width_are_ignored(given, visitor):
    given(["Zähler"])
    assert visitor.get_completions("ｚａｈ") == {"Zähler": 1}


def test_an_alias_completes_to_its_target_and_a_blocked_tag_to_nothing(given, visitor):
    given(["automobile", "car", "autumn"])
    Tag.objects.filter(key="automobile").update(alias_of=Tag.objects.get(key="car"), uses=0)
    Tag.objects.filter(key="autumn").update(state=Tag.State.BLOCKED)
    assert visitor.get_completions("aut") == {"car": 1}


def test_one_letter_among_many_tags_gives_a_short_list(
    collection, visitor, django_assert_num_queries
):
    Tag.objects.bulk_create(
        Tag(collection=collection, key=f"s{n}", search=f"s{n}", name=f"s{n}", uses=n + 1)
        for n in range(20_000)
    )
    with django_assert_num_queries(4):
        assert list(visitor.get_completions("s")) == [f"s{n}" for n in range(19_999, 19_989, -1)]


def test_a_rare_spelling_is_offered_the_common_one(given, visitor):
    given(*[["field-recording", "year 1999"]] * 6, ["fieldrecording"])
    for typed in ["field-recoding", "feild-recording", "fieldrecording", "Field Recordings"]:
        assert spelling(visitor, typed) == ("field-recording", 6)
    for typed in ["field-recording", "field", "year 1998"]:
        assert spelling(visitor, typed) is None


def test_a_word_in_its_own_right_is_not_corrected(given, visitor):
    given(*[["train", "bass"]] * 20, *[["brain"]] * 5)
    assert spelling(visitor, "brain") is None
    assert spelling(visitor, "mass") is None
