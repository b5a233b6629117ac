import pytest

from tests.channels.chat.conftest import connect, open_fake  # noqa: F401
from tests.web.conftest import ada, browser, page  # noqa: F401


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture(autouse=True)
def _a_model_that_sees(model):
    model.capabilities += ("vision",)
