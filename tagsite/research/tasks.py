from tagsite.celery import app
from tagsite.research import experiments, replay, rollups
from tagsite.research.event_log import erasure

# Less than the interval between runs, so that a backlog never occupies two workers.
REFRESH_TIMEOUT_SECONDS = 240


@app.task
def refresh_summaries() -> None:
    rollups.refresh_rollups(REFRESH_TIMEOUT_SECONDS)


@app.task
def apply_retention() -> None:
    experiments.retire_finished_arms()
    erasure.apply_retention()


@app.task
def run_replays() -> None:
    replay.run_pending_replays()
