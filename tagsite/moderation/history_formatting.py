"""Rendering change actions as HTML, masking tags and resources that are no longer public."""

from collections.abc import Sequence

from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.translation import gettext_lazy as _

from tagsite.catalog.models import Resource
from tagsite.moderation.models import Action, ChangeAction
from tagsite.moderation.visibility import get_visible_tags

TEMPLATES = {
    Action.MERGE: _("Merge {tag} into {other}"),
    Action.RENAME: _("Rename {tag} to {other}"),
    Action.SPLIT: _("Split {tag} from {other}"),
    Action.BLOCK: _("Block {tag}"),
    Action.UNSUGGEST: _("Never suggest {tag}"),
    Action.ALLOW: _("Allow {tag}"),
    Action.KEEP: _("Keep {tag}"),
    Action.SUPPRESS: _("Never suggest {tag} after {other}"),
    Action.UNSUPPRESS: _("Suggest {tag} after {other} again"),
    Action.DISMISS: _("Keep {tag} and {other} apart"),
    Action.APPROVE: _("Approve {tag} for {resource}"),
    Action.DECLINE: _("Decline {tag} for {resource}"),
}


def render_tag_link(tag_id: int, name: str) -> str:
    url = reverse("admin:catalog_tag_change", args=[tag_id])
    return format_html('<a class="tag" href="{}"><bdi>{}</bdi></a>', url, name)


def render_actions(steps: Sequence[ChangeAction]) -> list[str]:
    """Return an HTML sentence for each of `steps`, in two queries."""
    tag_ids = {tag_id for step in steps for tag_id in (step.tag_id, step.other_id) if tag_id}
    visible = set(get_visible_tags().filter(pk__in=tag_ids).values_list("pk", flat=True))
    resource_ids = {step.resource_id for step in steps if step.resource_id}
    public = Resource.objects.filter(pk__in=resource_ids, is_public=True).only("title")
    titles: dict[int | None, str] = {resource.pk: f"“{resource}”" for resource in public}

    def render_tag(tag_id: int | None, name: str, is_own_word: bool) -> str:
        if tag_id and tag_id in visible:
            return render_tag_link(tag_id, name)
        if is_own_word:
            return format_html('<bdi class="tag">{}</bdi>', name)
        return str(_("a tag with no public use"))

    return [
        format_html(
            escape(TEMPLATES[Action(step.action)]),
            tag=render_tag(step.tag_id, step.tag_name, step.tag_is_own_word),
            other=render_tag(step.other_id, step.other_name, step.other_is_own_word),
            resource=titles.get(step.resource_id, _("a resource that is no longer public")),
        )
        for step in steps
    ]
