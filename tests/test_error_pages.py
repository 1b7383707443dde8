"""Django finds these templates by name, and shows a bare page if they are missing."""

from tests.support.fixtures import Person


def test_an_outdated_form_says_what_to_do(owner):
    owner.handler.enforce_csrf_checks = True
    response = owner.post("/account/tokens/")
    assert (response.status_code, "reload the page" in response.text) == (403, True)


def test_a_missing_right_says_who_gives_it(db):
    response = Person("staff", is_staff=True).get("/admin/research/dailyrollup/")
    assert (response.status_code, "An administrator can" in response.text) == (403, True)
