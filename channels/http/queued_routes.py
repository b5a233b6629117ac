"""Runs one person's requests to a costly route one at a time, so that a flood of them delays nobody else."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from mercury_bot.channel import long_work

from .api_call import ApiCall

P = ParamSpec("P")
T = TypeVar("T")


def queued(
    handler: Callable[Concatenate[ApiCall, P], Awaitable[T]],
) -> Callable[Concatenate[ApiCall, P], Awaitable[T]]:
    @wraps(handler)
    async def in_order(call: ApiCall, /, *args: P.args, **kw: P.kwargs) -> T:
        queue = f"{call.request.path}/{call.caller.person.id}"
        return await long_work.one_at_a_time(queue, lambda: handler(call, *args, **kw))

    return in_order
