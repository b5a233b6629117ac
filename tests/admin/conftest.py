import pytest


@pytest.fixture
def environ(environ):
    return environ | {"MERCURY_ADMINS": "static:alice"}
