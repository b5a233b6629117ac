"""A worker process that runs one SQL query over the tables on its standard input.

The input is a line that holds the request, and then a line for each part of a table. The output is one JSON
object: the `error`, or the result's `columns` and `rows`.
"""

import json
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

import duckdb

from mercury_bot.attachments.outline import sql_name
from mercury_bot.attachments.workers.limits import forbid_files_and_sockets, limit_resources
from mercury_bot.util.processes import reserve_stdout

MOST_CPU_SECONDS = 30
LONGEST_ERROR = 1500
NOT_A_QUERY = "Only a single SELECT query can be run."
_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "600MB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}
_AS_STORED = (
    "delim = '\t', quote = '', escape = '', header = false, auto_detect = false, null_padding = true, "
    "strict_mode = false"
)
_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_NUMBERS = ("DECIMAL", "DOUBLE", "FLOAT", *_INTEGERS, *(f"U{each}" for each in _INTEGERS))
_KINDS = dict.fromkeys(_NUMBERS, "number") | dict.fromkeys(("DATE", "TIMESTAMP"), "date")


def load(database: duckdb.DuckDBPyConnection, tables: list[dict[str, Any]], parts: Iterable[bytes]) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in tables]
        for index, text in map(json.loads, parts):
            files[index].write(text.encode())
        for table, file in zip(tables, files, strict=True):
            is_empty, (name, *aliases) = not file.tell(), map(sql_name, table["names"])
            file.seek(0)
            # The types may come from an import, so they are parsed and not pasted in.
            columns = [(sql_name(each["name"]), database.sqltype(each["type"])) for each in table["columns"]]
            database.execute(f"CREATE TABLE {name} ({', '.join(f'{n} {kind}' for n, kind in columns)})")
            casts = ", ".join(f"TRY_CAST(c{at} AS {kind})" for at, (_, kind) in enumerate(columns))
            if not is_empty:
                database.execute(
                    f"INSERT INTO {name} SELECT {casts} FROM read_csv(?, columns = ?, {_AS_STORED})",
                    [f"/dev/fd/{file.fileno()}", {f"c{at}": "VARCHAR" for at in range(len(columns))}],
                )
            for alias in aliases:
                database.execute(f"CREATE VIEW IF NOT EXISTS {alias} AS FROM {name}")


def lock_down(database: duckdb.DuckDBPyConnection, time_zone: str) -> None:
    database.execute("SET TimeZone = ?", [time_zone])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    forbid_files_and_sockets()


def run(database: duckdb.DuckDBPyConnection, sql: str, most_rows: int, most_chars: int) -> dict[str, Any]:
    statements = [each.type for each in database.extract_statements(sql)]
    # DuckDB makes several statements of a PIVOT, of which the first creates a temporary type.
    if statements not in ([duckdb.StatementType.SELECT], [duckdb.StatementType.MULTI]):
        return {"error": NOT_A_QUERY}
    if (result := database.sql(sql)) is None:
        return {"error": NOT_A_QUERY}
    found = result.limit(most_rows + 1).select("COLUMNS(*)::VARCHAR").fetchall()
    sizes = accumulate(sum(len(cell or "") + 1 for cell in row) for row in found[:most_rows])
    rows = [row for row, size in zip(found, sizes, strict=False) if size <= most_chars]
    kinds = [_KINDS.get(str(each).partition("(")[0], "text") for each in result.types]
    return {"columns": result.columns, "rows": rows, "kinds": kinds, "is_cut": len(rows) < len(found)}


def main() -> None:
    limit_resources(MOST_CPU_SECONDS)
    output, request = reserve_stdout(), json.loads(sys.stdin.buffer.readline())
    database = duckdb.connect(config=_SETTINGS)
    try:
        load(database, request["tables"], sys.stdin.buffer)
        lock_down(database, request["time_zone"])
        answer = run(database, request["sql"], request["most_rows"], request["most_chars"])
    except (duckdb.OutOfMemoryException, MemoryError):
        sys.exit(1)
    except duckdb.Error as error:
        answer = {"error": str(error)[:LONGEST_ERROR]}
    except OSError:  # The library wanted a Python module that is not loaded yet.
        answer = {"error": "A query can read nothing but the tables."}
    output.write(json.dumps(answer).encode())
    output.flush()


if __name__ == "__main__":
    main()
