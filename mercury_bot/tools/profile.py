"""The tools with which the model saves a person's name, language and time zone."""

from typing import Annotated

from pydantic import AliasChoices, Field

from mercury_bot.plugins import N_, Plugin, Section, Table, ToolContext, tool

ZoneName = Annotated[
    str,
    Field(
        description="An IANA name such as Europe/Rome, never an offset",
        validation_alias=AliasChoices("timeZone", "time_zone", "timezone"),
    ),
]


@tool(label=N_("Saving your name"), detail="name")
async def set_preferred_name(context: ToolContext, name: str) -> str:
    """Save the name that this person asks to be called by."""
    await context.caller.save(name=name)
    return f"Saved. Call them {context.caller.person.name}."


@tool(label=N_("Saving your language"), detail="language")
async def set_preferred_language(
    context: ToolContext, language: Annotated[str, Field(description="A language code such as it")]
) -> str:
    """Save the language that this person asks you to use from now on."""
    await context.caller.save(language=language)
    return f"Saved. Answer in this language: {context.caller.person.language or 'the one they write in'}."


@tool(label=N_("Saving your time zone"), detail="timeZone")
async def set_time_zone(context: ToolContext, time_zone: ZoneName) -> str:
    """Save the time zone that this person says they are in."""
    await context.caller.save(time_zone=time_zone)
    return f"Saved. Their time is now {context.caller.time_stamp}."


def plugin(section: Section) -> Plugin:
    section.read(Table)
    return Plugin("profile", [set_preferred_name, set_preferred_language, set_time_zone])
