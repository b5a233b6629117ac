"""Runs a query over tables in `workers/query.py`, with a limit on time."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import asdict
from typing import NamedTuple

from mercury_bot.attachments.outline import described
from mercury_bot.attachments.parsing import worker_environ
from mercury_bot.attachments.parts import Part, Table
from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.spool import new_spool, spooled
from mercury_bot.i18n import UserError
from mercury_bot.util.processes import run_worker_on_files

WORKER = "mercury_bot.attachments.workers.query"
QUERY_SECONDS = 20
MOST_SQL_CHARS = 20_000
TOO_DEMANDING = "The query was stopped: it needs too much time or memory. Simplify it."
_ADVICE = {
    "Overflow": "Cast a number to HUGEINT or DOUBLE first.",
    "(VARCHAR": "Convert a text column first, with strptime for dates, or replace and a cast for numbers.",
}


class TableSource(NamedTuple):
    table: Table
    rows: Callable[[], AsyncIterator[str]]

    @property
    def names(self) -> list[str]:
        """Its own name, and those that a model may well write instead."""
        own = self.table.name
        return [*dict.fromkeys(filter(None, (own, re.sub(r"\W+", "_", own), self.table.sheet)))]


async def run_query(
    sql: str, sources: Sequence[TableSource], time_zone: str, most_rows: int, most_chars: int
) -> Result:
    """Of two tables with one name, the earlier in `sources` is used."""
    if len(sql) > MOST_SQL_CHARS:
        raise UserError("A query has at most {limit} characters.", limit=MOST_SQL_CHARS)
    by_name = {each.table.name.lower(): each for each in reversed(sources)}
    claims = Counter(name.lower() for each in by_name.values() for name in each.names)
    written = sql.replace('""', '"').lower()
    needed = [each for each in by_name.values() if any(name.lower() in written for name in each.names)]
    tables = [
        asdict(each.table)
        | {"names": [each.names[0], *(n for n in each.names[1:] if claims[n.lower()] == 1)]}
        for each in needed
    ]
    request = {"sql": sql, "tables": tables, "time_zone": time_zone}

    async def lines() -> AsyncIterator[bytes]:
        yield json.dumps(request | {"most_rows": most_rows, "most_chars": most_chars}).encode() + b"\n"
        for index, source in enumerate(needed):
            async for text in source.rows():
                yield Part(index, text).line()

    source, output = await spooled(lines()), await asyncio.to_thread(new_spool)
    try:
        async with asyncio.timeout(QUERY_SECONDS):
            failed = await run_worker_on_files(WORKER, source=source, output=output, environ=worker_environ())
    except TimeoutError:
        failed = True
    if failed:
        raise UserError(TOO_DEMANDING)
    answer = await asyncio.to_thread(json.load, output)
    if "error" in answer:
        known = described([each.table for each in by_name.values()]) or "There are no tables."
        known += "".join(f"\n{advice}" for words, advice in _ADVICE.items() if words in answer["error"])
        raise UserError("{error}\n{known}", error=answer["error"], known=known)
    return Result(**answer)
