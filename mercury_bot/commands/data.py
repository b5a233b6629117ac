"""`/config`, `/export` and `/erase`: commands that configure, copy and delete a person's data."""

import re

from mercury_bot.plugins import N_, Command, Context, Download, Reply, UserError, escape_markdown

# This is the lowest upload limit among the chat platforms.
LARGEST_EXPORT_MB = 8
KEEP_HISTORY = "rooms.keep_history"
_EXPLAINED = {
    "enabled": N_("whether I remember at all"),
    "start_limit": N_("characters of facts that the model reads at the start, beyond the pins"),
    "pinned_limit": N_("characters of pinned rules above which I warn you"),
    "offers": N_("whether I offer to remember what you did not ask me to"),
    "journal": N_("whether the model keeps a journal, one line for each session"),
    "journal_on_entry_page": N_("whether the next session reads the journal's last line"),
    "tell_engine_switch": N_("whether the model is told when it is switched for another"),
    "advisor": N_("whether the advisor may speak in any conversation"),
    "advisor_interval": N_("minutes between the advisor's notes"),
}
_GROUPED_DIGITS = re.compile(r"[0-9]{1,3}(?:[.,' \u00a0\u202f][0-9]{3})+")


async def _config(context: Context, argument: str) -> str:
    memory, say = context.memory, context.caller.say
    typed, value, *_ = *argument.replace("=", " ").split(maxsplit=1), "", ""
    if typed.strip("`:").lower().replace("_", "").removeprefix("rooms.") == "keephistory":
        return await _keep_history(context, value.strip().lower())
    names = [memory.find_setting(typed.strip("`:"))] if typed else list(memory.SETTINGS)
    if names[0] not in memory.SETTINGS:
        raise UserError(N_("Send /submodels on its own to see how."))
    if value:
        value = re.sub(r"\D", "", value) if _GROUPED_DIGITS.fullmatch(value) else value.strip().lower()
        await memory.change_settings({names[0]: value})
    lines = []
    for name in names:
        current = getattr(memory.settings, name)
        shown = ("on" if current else "off") if isinstance(current, bool) else current
        lines.append(f"- `{memory.SETTINGS[name]} {shown}`: {say(_EXPLAINED[name])}")
    if value:
        return "\n\n".join((say("Saved."), *lines, *filter(None, [await memory.pinned_warning()])))
    if not typed:
        embedder = memory.settings.embedding_model.replace("`", "")
        lines.append(
            f"- `memory.embedding_model {embedder}`: "
            + say("what searches by meaning; only the operator sets it")
        )
        lines += [await _keep_history(context, "")] if context.rooms.can_keep_history else []
    return "\n".join((*lines, "", say("To change one, send `/config`, its name, and a value or `default`.")))


async def _keep_history(context: Context, value: str) -> str:
    """The reply is posted in the room, which is how its members are told."""
    say = context.caller.say
    if not value:
        state = "on" if await context.rooms.is_history_kept() else "off"
        return f"- `{KEEP_HISTORY} {state}`: " + say("whether I keep the messages of a Telegram group")
    if value not in ("on", "true", "yes", "off", "false", "no", "default"):
        raise UserError(N_("{name} is on, off or default."), name=KEEP_HISTORY)
    await context.keep_room_history(is_on := value in ("on", "true", "yes"))
    if not is_on:
        return say("I no longer keep this group's messages, and have erased those that I had kept.")
    return say(
        "From now on I keep the messages of this group, and anyone who is or becomes a member can ask me "
        "about them. I see them all only if I am a group admin or my privacy mode is off. To stop and erase "
        "them, an admin sends /config rooms.keep_history off"
    )


async def _export(context: Context, _argument: str) -> Download:
    memory, caller = context.memory, context.caller
    memory.require_admin_in_a_room()
    lines = [caller.say("The export is in the file {name}.", name=memory.EXPORT_FILE)]
    if (exported := await _export_that_fits(context, with_files=True)) is None:
        exported = await _export_that_fits(context, with_files=False)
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
        caller.say("{path} cannot be read. Save it as UTF-8 text of at most 1 MB.", path=escape_markdown(p))
        for p in left_out
    )
    return Download("\n\n".join(lines), memory.EXPORT_FILE, content)


async def _export_that_fits(context: Context, with_files: bool) -> tuple[str, list[str]] | None:
    """Returns the export and the pages that could not be read, or None if it is too large to send."""
    chunks, size, left_out = [], 0, list[str]()
    async for chunk in context.memory.export(left_out, with_files):
        chunks.append(chunk)
        if (size := size + len(chunk.encode())) > LARGEST_EXPORT_MB * 10**6:
            return None
    return "".join(chunks), left_out


async def _erase(context: Context, argument: str) -> Reply:
    memory, in_a_room = context.memory, context.caller.room is not None
    match argument.lower().strip("` ").removeprefix("fact ").removeprefix("this "):
        case "conversation":
            return memory.propose_conversation_erasure()
        case "me" | "everything" | "all":
            context.caller.require_direct_message()
            return memory.propose_space_erasure()
        case "room" if in_a_room:
            return memory.propose_space_erasure()
        case fact_id if fact_id.startswith(("seq:", "pending:", "team:")) or fact_id.lstrip("#").isdecimal():
            return await (await memory.holding(fact_id)).propose_fact_erasure(fact_id)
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
