"""Mercury behind a real PgBouncer."""

import asyncio
from contextlib import ExitStack

import psycopg
import pytest

from mercury_bot.ops.doctor.installation import check_database
from mercury_bot.settings import ConfigError, Settings, config
from mercury_bot.store.stores import open_shared
from tests.servers.pgbouncer import pgbouncer


def doctor(home, url):
    root = config.load({"MERCURY_HOME": str(home), "DATABASE_URL": url, "MERCURY_SECRET_KEY": "k" * 40})

    async def findings():
        return [finding async for finding in check_database(root, root.read(Settings))]

    (finding,) = asyncio.run(findings())
    return finding


@pytest.mark.parametrize(("idle", "rotates"), [(0, 0), (4, 0), (2, 1), (3, 1), (4, 1)])
def test_transaction_mode_is_named_at_start_up_and_by_doctor(home, postgres, idle, rotates):
    with (
        postgres.new_database() as direct,
        pgbouncer(postgres, direct, pool_mode="transaction", server_round_robin=rotates) as url,
    ):
        with ExitStack() as others:
            for _ in range(idle):  # each leaves an idle server process in the pool
                others.enter_context(psycopg.connect(url)).execute("SELECT 1")
        with pytest.raises(ConfigError, match=r"transaction mode, such as PgBouncer.*pool_mode = session"):
            open_shared(url)
        finding = doctor(home, url)
        assert (finding.level, "PgBouncer" in finding.text) == ("fail", True)


def test_session_mode_is_taken(home, postgres):
    with postgres.new_database() as direct, pgbouncer(postgres, direct, pool_mode="session") as url:
        open_shared(url).database.close()
        assert doctor(home, url).text == "PostgreSQL is up to date."
