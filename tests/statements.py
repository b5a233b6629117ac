"""Watches the SQL that runs in this process, and can make one statement fail as a broken disk would."""

from contextlib import contextmanager

from sqlalchemy import Engine, event


@contextmanager
def watched(words, fails_from=None):
    """Yields the parameters of each statement that has the words. `fails_from` counts them from 1."""
    seen = []

    def note(_connection, _cursor, sql, parameters, *_):
        if words in sql:
            seen.append(parameters)
            if fails_from and len(seen) >= fails_from:
                raise OSError("the disk failed")

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)
