from pathlib import Path

RELEASES = ["7f56483"]


def get_fixture_path(release, name):
    return Path(__file__).parent / release / name
