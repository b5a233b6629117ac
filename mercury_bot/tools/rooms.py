"""The tools with which the model reads a chat's history, and keeps out of others' talk."""

from typing import Annotated

from pydantic import Field

from mercury_bot.plugins import N_, Plugin, ToolContext, tool

ROOM = "Such as #ops. In a room, leave it out for that room, or write 'thread' for this thread"
TIME = "Such as 2030-05-17, 2030-05-17T09:00, Monday or 3 hours"


@tool(label=N_("Reading the chat"), read_only=True, detail="room")
async def read_history(
    context: ToolContext,
    room: Annotated[str | None, Field(description=ROOM)] = None,
    since: Annotated[str | None, Field(description=TIME)] = None,
    until: str | None = None,
    query: Annotated[str | None, Field(description="Words that a message must have")] = None,
) -> str:
    """Read what was said in a chat room: the newest messages of a period, each with its link. In a summary,
    link to the messages that each point rests on."""
    return await context.rooms.read_history(room or "", since or "", until or "", query or "")


@tool(label=N_("Working…"), read_only=True)
async def stay_silent(context: ToolContext) -> str:
    """Post nothing. Call this, and write no text, if the last message is meant for the other people here or
    needs no answer from you."""
    return "Nothing was posted."


ROOMS = Plugin("rooms", [read_history, stay_silent])
