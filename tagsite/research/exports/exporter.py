"""Running an export: its audit record, its content and its manifest."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import msgspec
from django.db.models import Count, QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from tagsite.accounts.models import User
from tagsite.core import db
from tagsite.core.streaming import stream_zip
from tagsite.research.event_log.reader import READABLE
from tagsite.research.exports import formats
from tagsite.research.exports.privacy import get_pseudonym
from tagsite.research.exports.tables import ALL_TABLES, TABLES
from tagsite.research.forms import ExportForm
from tagsite.research.models import Experiment, Export

CHUNK_BYTES = 2**18


class Exporter:
    """One export, from a valid `form`. The constructor saves its audit record."""

    def __init__(self, form: ExportForm, channel: str, user: User | str) -> None:
        self.log_filter = form.get_filter()
        self.files: dict[str, dict[str, Any]] = {}
        self.export = Export.objects.create(
            account=user if isinstance(user, User) else None,
            exported_by=str(user),
            channel=channel,
            table=form.cleaned_data["table"],
            format=form.cleaned_data["format"],
            filters=self.log_filter.to_dict(),
        )

    def stream(self) -> Generator[bytes]:
        """Yield the file from one REPEATABLE READ transaction, so that its tables agree."""
        with db.repeatable_read():
            if self.export.table == ALL_TABLES:
                yield from filter(None, stream_zip(self._iter_zip_members()))
            else:
                yield from self._stream_table(self.export.table)
            manifest = self._build_manifest()
        self.export.manifest = manifest
        self.export.save(update_fields=["manifest"])

    def create_response(self) -> StreamingHttpResponse:
        export = self.export
        name, media_type = (
            f"{export.table}.{export.format}",
            formats.FORMATS[export.format].media_type,
        )
        if export.table == ALL_TABLES:
            name, media_type = "log.zip", "application/zip"
        headers = {
            "Content-Disposition": content_disposition_header(True, f"tagsite-{export.pk}-{name}"),
            "Cache-Control": "no-store",
        }
        return StreamingHttpResponse(self.stream(), content_type=media_type, headers=headers)

    def _iter_zip_members(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        for name in TABLES:
            yield f"{name}.{self.export.format}", self._stream_table(name)
        yield "manifest.json", [encode_manifest(self._build_manifest())]

    def _stream_table(self, name: str) -> Iterator[bytes]:
        table, digest, counters = TABLES[name], hashlib.sha256(), Counter[str]()

        def iter_counted_rows() -> Iterator[formats.RowGroup]:
            for group in table.iter_rows(self.log_filter, counters):
                counters["rows"] += len(group.suffixes)
                yield group

        for chunk in _coalesce_chunks(
            formats.FORMATS[self.export.format].stream(table.columns, iter_counted_rows())
        ):
            digest.update(chunk)
            yield chunk
        self.files[f"{name}.{self.export.format}"] = {
            "description": str(table.description),
            "rows": counters["rows"],
            "hidden_tags": counters["hidden_tags"],
            "sha256": digest.hexdigest(),
            "columns": [column._asdict() for column in table.columns],
        }

    def _build_manifest(self) -> dict[str, Any]:
        taggings = self.log_filter.filter_taggings()
        included = dict.fromkeys(["all", "staff", "simulated"], 0)
        excluded = dict.fromkeys(["private", "staff", "simulated"], 0)
        flags = taggings.annotate(is_readable=READABLE).values_list(
            "is_readable", "is_simulated", "is_staff"
        )
        for is_readable, is_simulated, is_staff, count in flags.annotate(Count("pk")):
            if reason := self.log_filter.get_exclusion_reason(is_readable, is_simulated, is_staff):
                excluded[reason] += count
            else:
                included["all"] += count
                included["staff"] += count * is_staff
                included["simulated"] += count * is_simulated
        experiments = Experiment.objects.filter(pk__in=taggings.values("experiment"))
        manifest = {
            "export": self.export.pk,
            "started_at": self.export.started_at,
            "filters": self.export.filters,
            # Two exports can be joined by their pseudonyms if this is the same in both.
            "pseudonym_key": get_pseudonym("key"),
            "taggings": included,
            "taggings_left_out": excluded,
            "experiments": [
                _serialize_experiment(experiment) for experiment in experiments.order_by("pk")
            ],
            "files": self.files,
        }
        return dict(msgspec.to_builtins(manifest))


def get_visible_exports(account: User) -> QuerySet[Export]:
    """Audit records name users, so a researcher sees only their own."""
    return Export.objects.all() if account.is_superuser else Export.objects.filter(account=account)


def encode_manifest(manifest: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def _serialize_experiment(experiment: Experiment) -> dict[str, Any]:
    fields = ("slug", "hypothesis", "primary_measure", "launched_at", "starts_at", "ends_at")
    return {
        **{field: getattr(experiment, field) for field in (*fields, "stopped_at", "design")},
        "arms": list(experiment.arms.values("name", "method", "options", "weight")),
    }


def _coalesce_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= CHUNK_BYTES:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)
