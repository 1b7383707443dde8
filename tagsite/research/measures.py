"""The counts in the rollups, and the metrics. Admin and exports call a metric a measure."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

POSITIONS = range(1, 11)
ACTIONS = ("accepted", "rejected", "typed", "ignored")
# An entry is one tag in one impression. A tag counts once per tagging.
UNITS = ("entry", "tag")
FUNNEL_STAGES = ("served", "seen", *ACTIONS, "accepted_in_saved", "kept")
TOTAL_COUNTS = (
    # A first tagging is one that is not an edit.
    *("first_taggings", "first_saved", "first_saved_tags"),
    *("taggings", "saved", "saved_tags", "suggested_tags", "new_tags", "timed_tags", "deciseconds"),
    *("impressions", "fallbacks", "empty_impressions"),
    *(f"{unit}_{stage}" for unit in UNITS for stage in FUNNEL_STAGES),
)
POSITION_COUNTS = tuple(
    f"{stage}_at_{position}" for stage in ("seen", "accepted") for position in POSITIONS
)
# The accepted tags of interleaved lists, and those of them that the second arm contributed.
CREDIT_COUNTS = ("credits", "second_arm_credits")
# `DailyRollup.counts` has this order, so a change of order needs a migration.
# Older rollups end before the credits, which then sum as zero.
COUNTS = (*TOTAL_COUNTS, *POSITION_COUNTS, *CREDIT_COUNTS)


class Metric(NamedTuple):
    """The ratio of two of COUNTS."""

    title: StrOrPromise
    numerator: str
    denominator: str
    denominator_label: StrOrPromise
    is_share: bool = True
    is_higher_better: bool = True
    scale: float = 1


def _build_funnel_metrics(
    prefix: str, unit: str, *, served: StrOrPromise, seen: StrOrPromise, accepted: StrOrPromise
) -> dict[str, Metric]:
    """Name each metric with `prefix`. The keyword arguments are the denominators' labels."""
    titles = {
        "accepted": _("Accepted"),
        "rejected": _("Rejected"),
        "ignored": _("Ignored"),
        "typed": _("Typed while on screen"),
    }
    return {
        **{
            f"{prefix}_{action}": Metric(
                title,
                f"{unit}_{action}",
                f"{unit}_seen",
                seen,
                is_higher_better=action == "accepted",
            )
            for action, title in titles.items()
        },
        f"{prefix}_kept": Metric(_("Kept"), f"{unit}_kept", f"{unit}_accepted_in_saved", accepted),
        f"{prefix}_seen": Metric(_("Seen"), f"{unit}_seen", f"{unit}_served", served),
    }


# The only metrics that are defined for an arm without suggestions.
OUTCOME_METRICS = {
    "tags_per_resource": Metric(
        _("Tags per resource"),
        "first_saved_tags",
        "first_saved",
        _("saved taggings that are not edits"),
        is_share=False,
    ),
    "seconds_per_tag": Metric(
        _("Seconds per tag"),
        "deciseconds",
        "timed_tags",
        _("saved tags that were not copied"),
        is_share=False,
        is_higher_better=False,
        scale=0.1,
    ),
    "new_tags": Metric(
        _("Never-seen tags"), "new_tags", "saved_tags", _("saved tags"), is_higher_better=False
    ),
    "saved": Metric(_("Saved"), "first_saved", "first_taggings", _("taggings that are not edits")),
}
SUGGESTED = Metric(_("Came from suggestions"), "suggested_tags", "saved_tags", _("saved tags"))
# Experiments and manifests store the metrics' names.
SECTIONS = {
    _("Outcomes"): {"suggested": SUGGESTED, **OUTCOME_METRICS},
    _("Suggestions, each tag once per tagging"): _build_funnel_metrics(
        "tag",
        "tag",
        served=_("tags served"),
        seen=_("tags seen"),
        accepted=_("tags accepted in saved taggings"),
    ),
    _("Suggestions, per list"): _build_funnel_metrics(
        "slot",
        "entry",
        served=_("list entries served"),
        seen=_("list entries seen"),
        accepted=_("entries accepted in saved taggings"),
    ),
}
METRICS = {name: metric for section in SECTIONS.values() for name, metric in section.items()}
PREFERENCE = "preference"
METRICS[PREFERENCE] = Metric(
    _("Preference for the second arm"),
    "second_arm_credits",
    "credits",
    _("tags accepted from interleaved lists"),
)
# Unlike the acceptance rate, this does not reward a method that rarely suggests anything.
DEFAULT_METRIC = "suggested"


def measure_choices() -> list[tuple[str, str]]:
    return [
        (name, f"{metric.title} / {metric.denominator_label}") for name, metric in METRICS.items()
    ]
