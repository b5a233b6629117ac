"""Commands that put a person in charge of their data: its settings, a copy of it, and its erasure."""

import re

from mercury_bot.commands.registry import Command, CommandContext, Download
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Visit, space_settings
from mercury_bot.memory import confirmed_actions as confirmed_actions
from mercury_bot.memory.saving import pinned_warning
from mercury_bot.memory.transfer.exporting import export
from mercury_bot.people.caller import IN_A_DIRECT_MESSAGE
from mercury_bot.util.text import literal

# The least that any of the chat platforms takes.
LARGEST_EXPORT_MB = 8
EXPORT_NAME = "mercury-export.jsonl"
_EXPLAINED = {
    "enabled": N_("whether I remember at all"),
    "start_limit": N_("characters of facts that the model reads at the start, beyond the pins"),
    "pinned_limit": N_("characters of pinned rules above which I warn you"),
    "journal": N_("whether the model keeps a journal, one line for each session"),
    "journal_on_entry_page": N_("whether the next session reads the journal's last line"),
    "tell_engine_switch": N_("whether the model is told when it is switched for another"),
    "advisor": N_("whether the advisor may speak in any conversation"),
    "advisor_interval": N_("minutes between the advisor's notes"),
}
_GROUPED_DIGITS = re.compile(r"[0-9]{1,3}(?:[.,' \u00a0\u202f][0-9]{3})+")


async def _config(context: CommandContext, argument: str) -> str:
    visit, say = context.visit, context.caller.say
    typed, value, *_ = *argument.replace("=", " ").split(maxsplit=1), "", ""
    names = [space_settings.setting_named(typed.strip("`:"))] if typed else space_settings.NAMES
    if names[0] not in space_settings.NAMES:
        raise UserError(N_("Send /submodels on its own to see how."))
    if value:
        value = re.sub(r"\D", "", value) if _GROUPED_DIGITS.fullmatch(value) else value.strip().lower()
        await space_settings.change_settings(visit, {names[0]: value})
    lines = []
    for name in names:
        current = getattr(visit.settings, name)
        shown = ("on" if current else "off") if isinstance(current, bool) else current
        lines.append(f"- `{space_settings.label(name)} {shown}`: {say(_EXPLAINED[name])}")
    if value:
        return "\n\n".join((say("Saved."), *lines, *filter(None, [await pinned_warning(visit)])))
    if not typed:
        embedder = visit.settings.embedding_model.replace("`", "")
        lines.append(
            f"- `memory.embedding_model {embedder}`: "
            + say("what searches by meaning; only the operator sets it")
        )
    return "\n".join((*lines, "", say("To change one, send `/config`, its name, and a value or `default`.")))


async def _export(context: CommandContext, _argument: str) -> Download:
    visit, caller = context.visit, context.caller
    visit.require_admin_in_a_room()
    lines = [caller.say("The export is in the file {name}.", name=EXPORT_NAME)]
    if (exported := await _export_that_fits(visit, with_files=True)) is None:
        exported = await _export_that_fits(visit, with_files=False)
        lines.append(
            caller.say(
                "Images and documents did not fit, so it only names them. The operator can export them too."
            )
        )
    if exported is None:
        raise UserError(
            N_("The export is larger than the {limit} MB that I can send here. Ask the operator for it."),
            limit=LARGEST_EXPORT_MB,
        )
    content, left_out = exported
    lines += (
        caller.say("{path} cannot be read. Save it as UTF-8 text of at most 1 MB.", path=literal(p))
        for p in left_out
    )
    return Download("\n\n".join(lines), EXPORT_NAME, content)


async def _export_that_fits(visit: Visit, with_files: bool) -> tuple[str, list[str]] | None:
    """With the pages that could not be read."""
    caller, chunks, size, left_out = visit.caller, [], 0, list[str]()
    async for chunk in export(visit.memory, None if caller.room else caller.person, left_out, with_files):
        chunks.append(chunk)
        if (size := size + len(chunk.encode())) > LARGEST_EXPORT_MB * 10**6:
            return None
    return "".join(chunks), left_out


async def _erase(context: CommandContext, argument: str) -> str | confirmed_actions.Proposal:
    visit, in_a_room = context.visit, context.caller.room is not None
    match argument.lower().strip("` ").removeprefix("fact ").removeprefix("this "):
        case "conversation":
            return confirmed_actions.conversation_erasure(visit)
        case "me" | "everything" | "all" if in_a_room:
            raise UserError(IN_A_DIRECT_MESSAGE)
        case "me" | "everything" | "all":
            return confirmed_actions.space_erasure(visit)
        case "room" if in_a_room:
            return confirmed_actions.space_erasure(visit)
        case fact_id if fact_id.startswith(("seq:", "pending:")):
            return await confirmed_actions.fact_erasure(visit, fact_id)
    return context.caller.say(
        "Send `/erase` and a fact's id, `/erase conversation`, or `/erase {whole}`. "
        "I will show what goes and what remains, and ask you to confirm.",
        whole="room" if in_a_room else "me",
    )


COMMANDS = (
    Command("config", N_("Show or change the settings of memory"), _config),
    Command("export", N_("Get a copy of all that I hold"), _export, is_private=True, takes_argument=False),
    Command("erase", N_("Erase a fact, a conversation or everything"), _erase),
)
