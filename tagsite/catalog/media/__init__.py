"""Inspecting uploads and deriving files from them. Every decoder runs in `sandbox`."""

from tagsite.catalog.media.inspection import Inspection, MediaError, inspect

__all__ = ["Inspection", "MediaError", "inspect"]
