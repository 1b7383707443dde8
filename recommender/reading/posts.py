"""Grouping rows into posts: all rows with the same user and resource form one post."""

import numpy as np

from recommender.folksonomy import Folksonomy, factorize_strings, make_optional_column
from recommender.normalization import MAX_TAGS_PER_POST, make_tag_key
from recommender.reading.report import ReadReport, format_value
from recommender.reading.rows import EncodedTexts, ParsedRows
from recommender.structures import UNKNOWN, Bools, Ints, compute_offsets


def build_posts(rows: ParsedRows, report: ReadReport) -> tuple[Folksonomy, list[str]]:
    """Return the posts of the valid rows, and the most frequent spelling of each tag."""
    keys, key_ids = factorize_strings(make_tag_key(name) or None for name in rows.tag_names)
    has_key = (key_ids != UNKNOWN)[rows.tag_ids]
    is_valid = _find_valid_rows(rows, has_key, report)
    is_used = has_key & is_valid[rows.tag_rows]
    report.skipped["empty tags"] += int(np.count_nonzero(~has_key & is_valid[rows.tag_rows]))

    first_rows, post_ids = _group_rows(rows, is_valid)
    name_ids = rows.tag_ids[is_used]
    sizes, tag_ids = _deduplicate(post_ids[rows.tag_rows[is_used]], key_ids[name_ids], len(keys))
    is_too_large = sizes > MAX_TAGS_PER_POST
    for row, size in zip(first_rows[is_too_large], sizes[is_too_large], strict=True):
        resource = format_value(rows.resources[rows.resource_ids[row]])
        message = f"The post on {resource} has {size:,} tags; the limit is {MAX_TAGS_PER_POST}."
        report.add_bad_row(int(rows.line_numbers[row]), message)
    oversized_lines = rows.line_numbers[is_valid][is_too_large[post_ids[is_valid]]]
    report.bad_line_numbers.extend(oversized_lines.tolist())

    def find_last_rows(row_mask: Bools) -> Ints:
        """Return each post's last row in `row_mask`, or its first row if there is none."""
        last_rows, selected_rows = first_rows.copy(), np.flatnonzero(row_mask & is_valid)
        np.maximum.at(last_rows, post_ids[selected_rows], selected_rows)
        return last_rows

    def get_last_texts(column: EncodedTexts) -> list[str | None]:
        has_value = np.array([value is not None for value in column.values])[column.codes]
        return [column.values[code] for code in column.codes[find_last_rows(has_value)].tolist()]

    descriptions, files = (
        None if column is None else make_optional_column(get_last_texts(column))
        for column in (rows.descriptions, rows.files)
    )
    resource_ids = rows.resource_ids[first_rows]
    posts = Folksonomy(
        users=rows.users,
        resources=rows.resources,
        tags=keys,
        user_ids=rows.user_ids[first_rows],
        resource_ids=resource_ids,
        times=rows.times[find_last_rows(~np.isnan(rows.times))],
        titles=get_last_texts(rows.titles),
        private=np.isin(resource_ids, rows.resource_ids[rows.private]),
        offsets=compute_offsets(sizes),
        tag_ids=tag_ids,
        descriptions=descriptions,
        files=files,
    )
    if is_too_large.any() or not is_valid.all():
        posts = posts.take(~is_too_large)
    spellings = _choose_spellings(rows.tag_names, name_ids, keys, key_ids)
    return posts, [spellings[key] for key in posts.tags]


def _find_valid_rows(rows: ParsedRows, has_key: Bools, report: ReadReport) -> Bools:
    """Return a mask of the rows that have a resource, a tag and no error. Report the others."""
    has_tags = np.zeros(len(rows.line_numbers), np.bool_)
    has_tags[rows.tag_rows[has_key]] = True
    has_resource = rows.resource_ids != UNKNOWN
    is_parsed = ~report.get_bad_row_mask(rows.line_numbers)
    for line_number in rows.line_numbers[is_parsed & has_tags & ~has_resource].tolist():
        report.add_bad_row(line_number, "The row has tags but no resource.")
    is_untagged = is_parsed & ~has_tags
    report.skipped["empty rows"] += int(np.count_nonzero(is_untagged & ~has_resource))
    report.skipped["rows without tags"] += int(np.count_nonzero(is_untagged & has_resource))
    is_valid: Bools = is_parsed & has_tags & has_resource
    return is_valid


def _group_rows(rows: ParsedRows, is_valid: Bools) -> tuple[Ints, Ints]:
    """Return each post's first row, ascending, and each row's post id (UNKNOWN if invalid)."""
    pairs = rows.resource_ids[is_valid] * np.int64(len(rows.users) + 1) + rows.user_ids[is_valid]
    # A post's rows are usually adjacent, so only the first row of each run is sorted.
    run_starts = np.flatnonzero(np.diff(pairs, prepend=pairs[:1] - 1))
    _, first_runs, inverse = np.unique(pairs[run_starts], return_index=True, return_inverse=True)
    order = np.argsort(first_runs)
    run_post_ids = np.argsort(order).astype(np.int32)[inverse]
    post_ids = np.full(len(is_valid), UNKNOWN, np.int32)
    post_ids[is_valid] = run_post_ids.repeat(np.diff(run_starts, append=len(pairs)))
    return np.flatnonzero(is_valid)[run_starts[first_runs[order]]], post_ids


def _deduplicate(post_ids: Ints, tag_ids: Ints, tag_count: int) -> tuple[Ints, Ints]:
    """Return each post's size, and the posts' distinct tags concatenated in input order."""
    pairs = post_ids * np.int64(tag_count)
    pairs += tag_ids
    pairs.sort()
    posts_with_duplicates = pairs[1:][pairs[1:] == pairs[:-1]] // tag_count
    del pairs
    # np.unique with return_index needs several times the memory, so it runs only on those posts.
    keep = ~np.isin(post_ids, posts_with_duplicates, kind="table")
    indices = np.flatnonzero(~keep)
    pairs = post_ids[indices] * np.int64(tag_count) + tag_ids[indices]
    keep[indices[np.unique(pairs, return_index=True)[1]]] = True
    post_ids, tag_ids = post_ids[keep], tag_ids[keep]
    return np.bincount(post_ids), tag_ids[np.argsort(post_ids, kind="stable")]


def _choose_spellings(
    names: list[str], name_ids: Ints, keys: list[str], key_ids: Ints
) -> dict[str, str]:
    """Return key -> most frequent spelling. A tie goes to the first in the file."""
    _, spelling_ids = factorize_strings(names)
    counts = np.bincount(spelling_ids[name_ids], minlength=len(names))[spelling_ids]
    spellings: dict[str, str] = {}
    for name_id in np.argsort(-counts, kind="stable").tolist():
        if names[name_id]:
            spellings.setdefault(keys[key_ids[name_id]], names[name_id])
    return spellings
