from tagsite.research.admin import dashboard, experiments, exports, records, replays

__all__ = ["dashboard", "experiments", "exports", "records", "replays"]
