import pytest

import recommender
from recommender.testing import MethodContract


class TestBuiltInMethods(MethodContract):
    @pytest.fixture(params=recommender.METHODS)
    def method(self, request):
        return request.param

    @pytest.fixture
    def has_absolute_threshold(self, method):
        return method in ("repeated", "blend")
