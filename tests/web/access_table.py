"""The authorized callers of every URL. All others are refused, or redirected to sign in.

A row is its methods, a URL, the authorized callers, and an optional body. `test_access.py` makes
the callers, and a real row in the database for each name in braces.
"""

NOBODY = set()
OWNER = {"owner"}
SUPERUSER = {"superuser"}
MODERATORS = {"moderator", "superuser"}
RESEARCHERS = {"researcher", "superuser"}
STAFF = MODERATORS | RESEARCHERS
ACCOUNTS = {"outsider", "owner", *STAFF}
SESSIONS = {"anonymous", *ACCOUNTS}
TOKENS = {"owner's token", "researcher's token"}
EXPORTERS = {"researcher's token", *RESEARCHERS}
API_CALLERS = {"public key", "secret key", *TOKENS, *SESSIONS}
# Pages ignore API keys, so they treat these callers as anonymous.
ALL = {"metrics token", *API_CALLERS}

EVENTS = {"tagging": "00000000-0000-4000-8000-000000000001", "events": []}


def build_resource_rules(name, readers):
    return [
        ("GET", f"/resources/{name}/", readers),
        ("GET", f"/resources/{name}/file/", readers),
        ("GET", f"/resources/{name}/thumbnail/", readers),
        ("GET", f"/resources/{name}/thumbnail/large/", readers),
        ("GET", f"/resources/{name}/preview/", readers),
        ("GET", f"/download/?id={name}", readers),
        ("GET", f"/resources/{name}/edit/", OWNER),
        ("GET POST", f"/resources/{name}/delete/", OWNER),
        ("GET", f"/api/v1/resources/{name}/", readers & SESSIONS),
        ("PATCH DELETE", f"/api/v1/resources/{name}/", OWNER),
    ]


def build_admin_rules(
    model, name, view, *, add=NOBODY, change=NOBODY, delete=NOBODY, history=None, page=None
):
    """Django's pages for a model. Those who may `view` it get a row's `page` and `history` too."""
    return [
        ("GET", f"/admin/{model}/", view),
        ("GET POST", f"/admin/{model}/add/", add),
        ("GET", f"/admin/{model}/{name}/", STAFF),  # Only redirects to the next.
        ("GET", f"/admin/{model}/{name}/change/", page or view),
        ("POST", f"/admin/{model}/{name}/change/", change),
        ("POST", f"/admin/{model}/{name}/delete/", delete),
        ("GET", f"/admin/{model}/{name}/history/", history or view),
    ]


def build_queue_rules(model, name):
    """Its rows have no page: their URL only redirects to the list."""
    return build_admin_rules(f"moderation/{model}", name, MODERATORS, page=STAFF, change=STAFF)


def build_research_rules(model, name, **rights):
    """A history names people, whom researchers are never shown."""
    return build_admin_rules(f"research/{model}", name, RESEARCHERS, history=SUPERUSER, **rights)


PAGES = [
    *(("GET", page, ALL) for page in ["/", "/search/", "/tags/", "/tags/{tag}/", "/i18n.js"]),
    ("GET", "/tags/{private_tag}/", NOBODY),
    *build_resource_rules("{public}", ALL),
    *build_resource_rules("{private}", OWNER),
    *build_resource_rules("{draft}", OWNER),
    *(("GET", page, ACCOUNTS) for page in ["/mine/", "/upload/", "/account/data/"]),
    *(("GET POST", page, ACCOUNTS) for page in ["/account/", "/account/delete/"]),
    ("POST", "/account/muted-tags/1/undo/", ACCOUNTS),
    ("POST", "/mine/bulk/", ACCOUNTS),
    ("POST", "/account/tokens/", ACCOUNTS),
    ("POST", "/account/tokens/{token}/revoke/", OWNER),
    ("GET", "/health/", ALL),
    ("GET", "/metrics", {"metrics token"}),
]
AUTHENTICATION = [
    ("GET", "/accounts/signup/", ALL),
    ("GET", "/accounts/login/", ALL),
    ("GET", "/accounts/login/code/confirm/", ACCOUNTS),
    ("GET POST", "/accounts/logout/", ALL),
    ("GET", "/accounts/inactive/", ALL),
    ("GET POST", "/accounts/reauthenticate/", ACCOUNTS),
    ("GET", "/accounts/reauthenticate/code/", ACCOUNTS),
    ("GET", "/accounts/reauthenticate/code/confirm/", ACCOUNTS),
    ("GET POST", "/accounts/email/", ACCOUNTS),
    ("GET", "/accounts/confirm-email/", ALL),
    ("GET", "/accounts/confirm-email/expired/", ALL),
    ("GET POST", "/accounts/password/change/", ACCOUNTS),
    ("GET POST", "/accounts/password/set/", ACCOUNTS),
    ("GET", "/accounts/password/reset/", ALL),
    ("GET", "/accounts/password/reset/done/", ALL),
    ("GET", "/accounts/password/reset/key/1-expired/", ALL),
    ("GET", "/accounts/password/reset/key/done/", ALL),
]
API = [
    *(("GET", page, SESSIONS | TOKENS) for page in ["/api/schema/", "/api/docs/"]),
    ("GET", "/api/v1/embed.js", ALL),
    ("POST", "/api/v1/suggestions/", API_CALLERS),
    ("POST", "/api/v1/events/", API_CALLERS, EVENTS),
    ("GET", "/api/v1/tags/", API_CALLERS),
    ("POST", "/api/v1/muted-tags/", ACCOUNTS | TOKENS, {"tag": "a"}),
    ("GET DELETE", "/api/v1/muted-tags/?tag=a", ACCOUNTS | TOKENS),
    ("GET", "/api/v1/resources/", SESSIONS),
    ("UPLOAD", "/api/v1/resources/", ACCOUNTS),
    ("DELETE", f"/api/v1/resources/?upload_id={EVENTS['tagging']}", ACCOUNTS),
    ("PUT", "/api/v1/external/resources/", {"secret key"}, {"external_id": "a"}),
    ("GET DELETE", "/api/v1/external/resources/?external_id=b", {"secret key"}),
    ("DELETE", "/api/v1/external/users/?user=a", {"secret key"}),
    ("GET", "/api/v1/exports/", EXPORTERS),
    ("GET", "/api/v1/exports/{export}/manifest/", EXPORTERS),
]
COMPLETIONS = "/admin/autocomplete/?app_label=catalog"
ADMIN = [
    ("GET", "/admin/", STAFF),
    ("POST", "/admin/login/", STAFF),
    ("POST", "/admin/logout/", STAFF),
    ("GET POST", "/admin/password_change/", STAFF),
    ("GET", "/admin/password_change/done/", STAFF),
    ("GET", "/admin/jsi18n/", STAFF),
    ("GET", "/admin/r/{resource_type}/{public}/", STAFF),  # Only redirects to the site's page.
    ("GET", "/admin/catalog", STAFF),  # Only adds the slash.
    ("GET", f"{COMPLETIONS}&model_name=tagger&field_name=account", SUPERUSER),
    ("GET", f"{COMPLETIONS}&model_name=assignment&field_name=tag", MODERATORS),
    *(("GET", f"/admin/{app}/", SUPERUSER) for app in ["auth", "accounts", "suggestions"]),
    *build_admin_rules(
        "auth/group", "{group}", SUPERUSER, add=SUPERUSER, change=SUPERUSER, delete=SUPERUSER
    ),
    *build_admin_rules("accounts/user", "{user}", SUPERUSER, add=SUPERUSER, change=SUPERUSER),
    ("GET POST", "/admin/accounts/user/{user}/password/", SUPERUSER),
    *build_admin_rules(
        "catalog/collection", "{collection}", SUPERUSER, add=SUPERUSER, change=SUPERUSER
    ),
    *build_admin_rules("catalog/key", "{key}", SUPERUSER, add=SUPERUSER, change=SUPERUSER),
    ("GET", "/admin/catalog/importjob/", SUPERUSER),
    ("GET POST", "/admin/catalog/importjob/add/", SUPERUSER),
    # There is no job 0. tests/catalog/test_import_admin.py checks the access to an existing job.
    ("GET", "/admin/catalog/importjob/0/", STAFF),
    *(("GET POST", f"/admin/catalog/importjob/0/{page}/", NOBODY) for page in ["change", "delete"]),
    ("GET", "/admin/catalog/importjob/0/history/", NOBODY),
    *build_admin_rules("catalog/source", "{source}", SUPERUSER),
    *build_admin_rules(
        "catalog/storagequota",
        "{quota}",
        SUPERUSER,
        add=SUPERUSER,
        change=SUPERUSER,
        delete=SUPERUSER,
    ),
    *build_admin_rules("catalog/tagger", "{tagger}", SUPERUSER),
    *build_admin_rules("catalog/resource", "{public}", SUPERUSER),
    *build_admin_rules("catalog/post", "{post}", SUPERUSER),
    *build_admin_rules(
        "suggestions/recommender", "{live}", SUPERUSER, add=SUPERUSER, change=SUPERUSER
    ),
    ("POST", "/admin/suggestions/recommender/{live}/control/", SUPERUSER),
    *build_admin_rules("suggestions/snapshot", "{snapshot}", SUPERUSER),
    *build_admin_rules("research/tagging", "{tagging}", SUPERUSER),
    *build_admin_rules("research/impression", "{served}", SUPERUSER),
    *build_admin_rules("research/event", "{event}", SUPERUSER),
    *build_admin_rules("research/outcome", "{tagging}", SUPERUSER),
    # Admin hides private rows from everyone.
    ("GET", "/admin/catalog/resource/{private}/change/", NOBODY),
    ("GET", "/admin/catalog/post/{private_post}/change/", NOBODY),
    ("GET", "/admin/catalog/tag/{private_tag}/history/", NOBODY),
    ("GET", "/admin/catalog/key/{token}/change/", NOBODY),
]
MODERATION = [
    *(("GET", f"/admin/{app}/", MODERATORS) for app in ["catalog", "moderation"]),
    *build_admin_rules("catalog/tag", "{tag}", MODERATORS, change=MODERATORS),
    *build_admin_rules("moderation/changeset", "{change_set}", MODERATORS, change=MODERATORS),
    ("POST", "/admin/moderation/changeset/click/", MODERATORS),
    ("POST", "/admin/moderation/changeset/confirm/", MODERATORS),
    ("GET POST", "/admin/moderation/changeset/rules/", MODERATORS),
    ("GET", "/admin/moderation/changeset/export/default/", MODERATORS),
    *build_queue_rules("newtag", "{new_tag}"),
    *build_queue_rules("duplicate", "{duplicate}"),
    *build_queue_rules("rejectionstats", "{rejectionstats}"),
    *build_queue_rules("proposal", "{proposal}"),
]
RESEARCH = [
    ("GET", "/admin/research/", RESEARCHERS),
    ("GET POST", "/admin/research/dailyrollup/", RESEARCHERS),
    *build_research_rules(
        "experiment", "{experiment}", add=RESEARCHERS, change=RESEARCHERS, delete=RESEARCHERS
    ),
    ("POST", "/admin/research/experiment/{experiment}/control/", RESEARCHERS),
    *build_research_rules("export", "{export}", add=RESEARCHERS),
    *build_research_rules("replay", "{replay}", add=RESEARCHERS, delete=SUPERUSER),
]
ACCESS = [*PAGES, *AUTHENTICATION, *API, *ADMIN, *MODERATION, *RESEARCH]
