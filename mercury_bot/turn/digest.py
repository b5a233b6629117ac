"""A conversation as the advisor reads it. Whatever is cut says so, and by how much."""

import json
from collections.abc import Iterable, Iterator, Sequence

from mercury_bot.models import Message
from mercury_bot.util.text import clip

LONGEST_ARGUMENT = 500
SHORTEST_ROW = 200
_ROOM_FOR_THE_MARKER = 60


def digest(messages: Iterable[Message], chars: int) -> str:
    return newest_rows([row for message in messages for row in _rows(message)], chars)


def newest_rows(rows: Sequence[str], chars: int) -> str:
    """Whole rows, as far as they fit."""
    shown: list[str] = []
    room = chars - _ROOM_FOR_THE_MARKER
    for row in reversed(rows):
        if room < min(len(row), SHORTEST_ROW):
            break
        shown.append(clip(row, room))
        room -= len(shown[-1]) + 1
    if earlier := rows[: len(rows) - len(shown)]:
        shown.append(f"[{len(earlier)} earlier rows; {sum(map(len, earlier))} characters not shown]")
    return "\n".join(reversed(shown))


def _rows(message: Message) -> Iterator[str]:
    if message.content:
        yield f"{f'result of {message.answers.name}' if message.answers else message.role}: {message.content}"
    for call in message.calls:
        yield f"call of {call.name}: {json.dumps(_shortened(call.arguments), ensure_ascii=False)}"


def _shortened(value: object) -> object:
    """Every key stays, and each long string is cut by itself."""
    match value:
        case str():
            return clip(value, LONGEST_ARGUMENT)
        case dict():
            return {key: _shortened(each) for key, each in value.items()}
        case list():
            return [_shortened(each) for each in value]
    return value
