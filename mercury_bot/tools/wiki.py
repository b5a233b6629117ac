"""The tools that read and write the wiki's pages."""

from typing import Annotated

from pydantic import Field

from mercury_bot.plugins import N_, Consent, Plugin, Section, Table, ToolContext, ToolError, tool

INSTRUCTION_FILES = {"mercury.md", "agents.md", "mercury.local.md"}
LONGEST_INSTRUCTIONS = 20_000
PART_CHARS = 20_000
PREVIEW_CHARS = 4000
MOST_NEAR_MATCHES = 10

NotePath = Annotated[str, Field(description="Always personal/notes/NAME.md")]
Pattern = Annotated[str, Field(description="One keyword, or a regular expression such as leave|holiday")]


@tool(label=N_("Listing the wiki"), read_only=True)
async def list_files(context: ToolContext) -> str:
    """List the wiki's pages: the team's under curated/ and this person's own under personal/."""
    return "\n".join(await context.wiki.paths()) or "The wiki is empty."


@tool(label=N_("Reading a page"), read_only=True, detail="path")
async def read_file(
    context: ToolContext, path: str, offset: Annotated[int, Field(ge=0, description="Characters to skip")] = 0
) -> str:
    """Read one wiki page, by a path from grep or list_files."""
    text, end = await context.wiki.read(path), offset + PART_CHARS
    more = f"\n… [{len(text) - end} more characters; read on with offset {end}]" if len(text) > end else ""
    return text[offset:end] + more


@tool(label=N_("Searching the wiki"), read_only=True, detail="pattern")
async def grep(context: ToolContext, pattern: Pattern) -> str:
    """Find lines by a pattern in this person's notes and the wiki's Markdown pages."""
    found, lines = await context.wiki.grep(pattern), []
    # Models often write a query as they would for a search engine.
    if not found.matches and (near := await context.wiki.grep_any_word(pattern)):
        found = near
        del found.matches[MOST_NEAR_MATCHES:]
        lines = ["No line holds the phrase. These hold some of its words:"] if found.matches else []
    lines += [f"{match.path}:{match.line}: {match.text}" for match in found.matches] or ["No line matches."]
    lines += [f"{path} could not be read." for path in found.unreadable]
    return "\n".join([*lines, *(["There may be more; narrow the pattern."] if found.truncated else [])])


def _is_instruction_file(path: str) -> bool:
    return path.rpartition("/")[2].casefold() in INSTRUCTION_FILES


def _whole_instructions(content: str) -> str:
    if len(content) > LONGEST_INSTRUCTIONS:  # The person must be able to read all that they agree to.
        raise ToolError(f"An instruction file holds at most {LONGEST_INSTRUCTIONS} characters.")
    return content


async def _ask_about_instructions(context: ToolContext, path: str, content: str) -> Consent | None:
    if not _is_instruction_file(path):
        return None
    await context.wiki.check_note(path)
    question = context.caller.say("Write the instruction file {path} with this text:", path=path)
    return Consent(f"{question}\n{_whole_instructions(content)}")


@tool(label=N_("Writing a note"), detail="path", consent=_ask_about_instructions, private=True)
async def write_file(context: ToolContext, path: NotePath, content: str) -> str:
    """Write a document, such as a plan or a list, into this person's private notes. It replaces the file."""
    await context.wiki.write_note(path, content)
    return context.caller.say("Saved {path}.", path=path)


async def _ask_to_promote(context: ToolContext, source: str, to: str) -> Consent:
    if not source.startswith("personal/"):
        raise ToolError("Only a page under personal/ can be promoted.")
    content, name = await context.wiki.read(source), to.removeprefix("curated/")
    replaces, say = await context.wiki.check_curated(name), context.caller.say
    paths = {"source": source, "target": f"curated/{name}"}
    if replaces:
        question = say("Replace {target} with {source}, which everyone on the team can then read:", **paths)
    else:
        question = say("Copy {source} to {target}, where everyone on the team can read it:", **paths)
    if context.review.is_needed:
        question = say("Send {source} to an admin, to be published for the whole team as {target}:", **paths)
    staged = {"name": name, "content": content, "replaces": replaces}
    shown = _whole_instructions(content) if _is_instruction_file(name) else content[:PREVIEW_CHARS]
    if unseen := len(content) - len(shown):
        shown += "\n" + say("… and more that is not shown here ({size} characters).", size=unseen)
    return Consent(f"{question}\n{shown.strip()}", staged=staged)


@tool(label=N_("Sharing a note"), detail="from", consent=_ask_to_promote, private=True, attended=True)
async def promote_note(
    context: ToolContext,
    source: Annotated[NotePath, Field(alias="from")],
    to: Annotated[str, Field(description="Its path under curated/, such as plans.md")],
) -> str:
    """Copy one of this person's notes to the team's wiki. They are asked to confirm."""
    assert context.confirmed
    staged = context.confirmed.staged
    target = f"curated/{staged['name']}"
    if context.review.is_needed:
        await context.review.submit(staged["name"], staged["content"], staged["replaces"])
        return context.caller.say("{target} now waits for an admin's review.", target=target)
    await context.wiki.write_curated(staged["name"], staged["content"], may_replace=staged["replaces"])
    return context.caller.say("Copied {source} to {target}.", source=source, target=target)


def plugin(section: Section) -> Plugin:
    section.read(Table)
    return Plugin("wiki", [list_files, read_file, grep, write_file, promote_note])
