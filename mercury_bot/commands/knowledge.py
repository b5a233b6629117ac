"""`/knowledge` and `/review`: the team's sources, and the notes that wait to join them."""

from mercury_bot.plugins import N_, Command, Context, UserError, escape_markdown
from mercury_bot.util.text import fenced_code, paragraphs

MOST_RESULTS = 5
EXCERPT_CHARS = 300
_ADMINS_VERBS = ("add", "sync", "grant", "revoke")


async def _knowledge(context: Context, argument: str) -> str:
    verb, rest, *_ = *argument.split(maxsplit=1), "", ""
    if verb.lower() in ("", "list", "sources", "help", *_ADMINS_VERBS) and not rest:
        return await _list(context)
    # Several words after "add" or "remove" are more likely a search, as in "add a new laptop".
    is_one_word = len(rest.split()) == 1
    if verb.lower() == "remove" and is_one_word and context.caller.is_admin:
        raise UserError(N_("Remove a source on the Knowledge page of the web app."))
    if verb.lower() in _ADMINS_VERBS and (is_one_word or verb.lower() != "add"):
        return await _manage(context, verb.lower(), rest.strip())
    return await _search(context, rest if verb.lower() == "search" and rest else argument)


async def _list(context: Context) -> str:
    say, catalog = context.caller.say, context.caller.catalog
    lines = [
        f"- **{escape_markdown(each.source.name)}**: "
        + catalog.say_count("{count} document", "{count} documents", each.source.documents)
        + f" · {say(each.label)}"
        for each in await context.knowledge.statuses()
    ]
    how = say(
        "Ask me anything about them, or search with `/knowledge WORDS`. An admin can also send `/knowledge` "
        "with `add ADDRESS` or `sync NAME`, and in a room with `grant NAME` or `revoke NAME`."
    )
    return paragraphs("\n".join(lines) or say("No source may be read here."), how)


async def _search(context: Context, query: str) -> str:
    knowledge = context.knowledge
    results = [
        f"{each.citation(number, knowledge.web_app).markdown}\n"
        f"> {escape_markdown(each.excerpt(EXCERPT_CHARS))}"
        for number, each in enumerate(await knowledge.search(query, MOST_RESULTS), 1)
    ]
    return paragraphs(*results) or context.caller.say("Nothing matches.")


async def _manage(context: Context, verb: str, target: str) -> str:
    management, say = context.knowledge.management, context.caller.say
    if verb in ("grant", "revoke"):
        name = escape_markdown((await context.knowledge.grant_here(target, verb == "grant")).name)
        if verb == "grant":
            return say("Everyone in this room, guests too, now gets answers from {name}.", name=name)
        return say("This room's grant of {name} has ended.", name=name)
    context.caller.require_direct_message()
    if verb == "sync":
        await management.sync_soon(target)
    else:
        is_a_channel = target.startswith("#") and context.caller.client.app
        await management.add(f"{context.caller.client.app.lower()}:{target}" if is_a_channel else target)
    return say("I am reading it now. Send /knowledge to see how far I am.")


async def _review(context: Context, argument: str) -> str:
    say, waiting = context.caller.say, await context.review.waiting()
    match argument.lower().replace("#", "").split(maxsplit=2):
        case ["approve" | "reject" as verb, number, *_] if number.isdecimal():
            remark = "".join(argument.split(maxsplit=2)[2:])
            decided = await context.review.decide(int(number[:20]), verb == "approve", remark)
            outcome = N_("Published {path}.") if verb == "approve" else N_("Rejected {path}.")
            return say(outcome, path=escape_markdown(decided.path))
        case [number]:
            for each, _ in waiting:
                if str(each.id) == number:
                    return paragraphs(f"**{escape_markdown(each.path)}**", fenced_code(each.content))
            raise UserError(N_("No such note is waiting. It may have been reviewed already."))
    lines = [
        f"- `{each.id}` {escape_markdown(each.path)} · {escape_markdown(author)}"
        + (f" · {say('Replaces a page')}" if each.replaces else "")
        for each, author in waiting
    ]
    how = say(
        "Read one with `/review NUMBER`. An admin decides with `/review approve NUMBER` "
        "or `/review reject NUMBER`."
    )
    return paragraphs("\n".join(lines), how) if lines else say("No notes wait for review.")


COMMANDS = (
    Command("knowledge", N_("List or search the team's documents"), _knowledge),
    Command("review", N_("Review the notes that wait to be published"), _review, is_private=True),
)
