"""Mapping roles, such as `resource` and `tags`, to a file's columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from recommender.errors import ReadError
from recommender.reading.options import CONTENT_ROLES, PRIVACY_ROLES
from recommender.reading.report import ReadReport, format_values

TAG_ROLES = frozenset({"tag", "tags"})
# These can share a column with another role, as when a file name is both the id and the title.
SHARING_ROLES = frozenset({"title", *CONTENT_ROLES})

# Normalized column names for each role, in order of preference.
DEFAULT_NAMES = {
    "resource": """resource resourceid itemid soundid movieid photoid imageid pictureid videoid
        trackid songid bookmarkid questionid postid documentid docid articleid bookid productid
        clipid assetid mediaid fileid objectid contentid item id uuid
        filename fname originalfilename file sourcefile filepath path url uri href link
        sound movie photo image picture video track song bookmark question post artistid""",
    "tags": "tags taglist tagnames tagstring usertags keywords hashtags labels",
    "tag": "tag tagname tagvalue keyword hashtag label",
    "user": """user userid username owneruserid uid taggerid uploaderid ownerid authorid creatorid
        accountid tagger uploader uploadedby owner author creator createdby photographer account""",
    "time": """timestamp datetime taggedat createdat created createdon creationdate createddate
        datecreated createdutc uploadedat uploaded uploaddate dateuploaded dateupload date time
        postedat posted publishedat addedat added dateadded unixtime epoch ts""",
    "title": "title name filename fname originalfilename",
    "description": "description",
    "file": "file",
    "visibility": "visibility privacy access status poststatus",
    "private": "private isprivate hidden ishidden draft isdraft",
    "public": "public ispublic shared isshared visible isvisible ispublished",
}


def normalize_column_name(name: str) -> str:
    """Remove case, spaces, punctuation and a trailing remark in parentheses."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"(?<=.)\([^()]*\)\s*$|[\W_]", "", name)


def find_candidate_columns(
    names: Sequence[str], overrides: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return role -> matching column names, best first.

    `overrides` maps a role to a column name, or to "" for none, in place of its `DEFAULT_NAMES`.
    """
    names_by_key: dict[str, list[str]] = {}
    for name in names:
        names_by_key.setdefault(normalize_column_name(name), []).append(name)
    candidates = {
        role: [name] if name in names else names_by_key.get(normalize_column_name(name), [])
        for role, name in overrides.items()
        if name
    }
    reserved = {name for role in candidates.keys() - SHARING_ROLES for name in candidates[role]}
    overridden_roles = {*overrides, *(TAG_ROLES if candidates.keys() & TAG_ROLES else ())}
    for role, keys in DEFAULT_NAMES.items():
        if role not in overridden_roles:
            matches = (name for key in keys.split() for name in names_by_key.get(key, ()))
            candidates[role] = [name for name in matches if name not in reserved or role == "title"]
    return {role: candidates[role] for role in DEFAULT_NAMES if candidates.get(role)}


def map_columns(
    names: Sequence[str], overrides: Mapping[str, str], report: ReadReport
) -> list[tuple[str, str]]:
    """Return (role, column name) pairs, with a resource and exactly one of `tag` and `tags`.

    A privacy role gets all its candidates, so that none can go unread. Other roles get one.
    """
    candidates = find_candidate_columns(names, overrides)
    if candidates.keys() >= TAG_ROLES:
        # A name that contains "tag" takes precedence over "label" or "keyword".
        prefers_tag, prefers_tags = (
            "tag" in normalize_column_name(candidates[role][0]) for role in ("tag", "tags")
        )
        if prefers_tag == prefers_tags:
            raise _make_ambiguity_error("tags", candidates["tag"] + candidates["tags"], report)
        del candidates["tags" if prefers_tag else "tag"]
    if "resource" not in candidates or not candidates.keys() & TAG_ROLES:
        validate_overrides(overrides, candidates, names, report)
        role = "resource" if candidates.keys() & TAG_ROLES else "tags"
        raise report.make_error(
            f"There is no {role} column among {format_values(names)}. "
            f"The file needs a header; name the column with --column {role}=NAME."
        )
    for role, role_candidates in candidates.items():
        if role not in CONTENT_ROLES:
            _validate_unique(role, role_candidates, names, report)
    _validate_id_column(candidates, overrides, names, report)

    id_and_title = {candidates[role][0] for role in ("resource", "title") if role in candidates}
    if "file" in candidates and "file" not in overrides and candidates["file"][0] in id_and_title:
        del candidates["file"]  # A column of names need not contain paths.
    return [
        (role, name)
        for role, role_candidates in candidates.items()
        for name in (role_candidates if role in PRIVACY_ROLES else role_candidates[:1])
    ]


def validate_overrides(
    overrides: Mapping[str, str],
    mapped_roles: Collection[str],
    names: Sequence[str],
    report: ReadReport,
) -> None:
    for role, name in overrides.items():
        if name and role not in mapped_roles:
            raise report.make_error(
                f"--column {role}={name} names no column. The file has {format_values(names)}."
            )


def _validate_unique(
    role: str, candidates: list[str], names: Sequence[str], report: ReadReport
) -> None:
    for name in candidates if role in PRIVACY_ROLES else candidates[:1]:
        if names.count(name) > 1:
            raise report.make_error(f"Two columns are called {name!r}. Rename one.")
    key = normalize_column_name(candidates[0])
    equivalent_names = [name for name in candidates if normalize_column_name(name) == key]
    if len(equivalent_names) > 1:
        raise _make_ambiguity_error(role, equivalent_names, report)


def _validate_id_column(
    candidates: Mapping[str, list[str]],
    overrides: Mapping[str, str],
    names: Sequence[str],
    report: ReadReport,
) -> None:
    """With one tag on each row, `id` may identify the row. Raise if there is an alternative."""
    resource_column = candidates["resource"][0]
    is_generic_id = normalize_column_name(resource_column) == "id" and "resource" not in overrides
    if "tag" not in candidates or not is_generic_id:
        return
    keys = {name: normalize_column_name(name) for name in names}
    id_columns = [name for name, key in keys.items() if key.endswith("id") and key != "tagid"]
    reserved = {candidates[role][0] for role in candidates.keys() - SHARING_ROLES}
    alternatives = [
        name for name in dict.fromkeys(candidates["resource"] + id_columns) if name not in reserved
    ]
    if alternatives:
        raise _make_ambiguity_error("resource", [resource_column, *alternatives], report)


def _make_ambiguity_error(role: str, names: list[str], report: ReadReport) -> ReadError:
    return report.make_error(
        f"Any of {format_values(names)} could be the {role} column. "
        f"Choose with --column {role}=NAME."
    )
