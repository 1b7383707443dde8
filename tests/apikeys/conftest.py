from tests.support.operators import photos

__all__ = ["photos"]
