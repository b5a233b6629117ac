"""The tool that loads a skill's instructions."""

from mercury_bot.plugins import N_, Plugin, ToolContext, ToolError, tool


@tool(label=N_("Reading a skill"), read_only=True, detail="name")
async def read_skill(context: ToolContext, name: str) -> str:
    """Load the instructions of one of the skills that the system prompt lists."""
    if name not in context.skills:
        raise ToolError(f"There is no such skill. The skills are: {', '.join(context.skills)}.")
    return context.skills[name].instructions


SKILLS = Plugin("skills", [read_skill])
