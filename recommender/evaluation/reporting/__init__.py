"""Rendering a report. `sections` builds it from `blocks`, which `terminal` and `html` render."""
