import pytest

from tests.knowledge.actions import add, write_files
from tests.knowledge.conftest import environ, handbook  # noqa: F401 - fixtures


@pytest.fixture
async def team(app, handbook, tmp_path):  # noqa: F811
    """Carol and Bob each have a locker, and only Bob may read the payroll."""
    await add(app, handbook)
    payroll = write_files(tmp_path / "payroll", {"pay.md": "# Vacation pay\n\nThe vacation bonus is 9191."})
    await add(app, payroll, "payroll", "finance")
    await app.carol.say("remember: my locker is number 4417")
    await app.bob.say("remember: my locker is number 8823")
    return app
