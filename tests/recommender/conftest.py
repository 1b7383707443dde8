import pytest


@pytest.fixture(autouse=True, scope="module")
def _enable_encoders():
    """The temporary home turns them off, so that no site under test downloads them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAGSITE_ENCODERS", "on")
        yield
