"""`/help`, `/ask`, `/new`, `/stop`, `/quiet` and `/decline`: commands about the current conversation."""

from mercury_bot.plugins import N_, Command, Context, UserError
from mercury_bot.util.text import paragraphs


async def _help(context: Context, _argument: str) -> str:
    say, prefix = context.caller.say, context.caller.client.command_prefix
    blocks = [say("Write to me as you would to a colleague, or use a command:")]
    for group in dict.fromkeys(command.group for command in context.commands):
        lines = (
            f"- `{prefix}{each.name}`: {say(each.summary)}"
            for each in context.commands
            if each.group == group
        )
        blocks += f"**{say(group)}**", "\n".join(lines)
    if prefix != "/":
        blocks.append(
            say("In a thread, mention me before the command, as in `{example}`.", example="@Mercury /new")
        )
    return paragraphs(*blocks)


async def _new(context: Context, argument: str) -> str:
    if argument:
        raise UserError(N_("Send /new on its own, and then your message."))
    await context.start_afresh()
    return context.caller.say("Starting afresh. Earlier messages stay in the transcript.")


async def _stop(context: Context, _argument: str) -> str:
    if await context.stop_answer():
        return context.caller.say("Stopped.")
    return context.caller.say("There is nothing to stop.")


async def _quiet(context: Context, argument: str) -> str:
    if argument.lower() not in ("", "on", "off"):
        raise UserError(N_("Send /quiet, or /quiet off."))
    await context.rooms.set_quiet(is_quiet := argument.lower() != "off")
    if is_quiet:
        return context.caller.say(
            "In this thread I now answer only when mentioned. To undo that, send /quiet off"
        )
    return context.caller.say("I follow this thread again.")


async def _decline(context: Context, _argument: str) -> str:
    receipts = await context.decline_all()
    return "\n\n".join(receipts) or context.caller.say("Nothing is waiting for your confirmation here.")


async def _ask(context: Context, _argument: str) -> str:
    return context.caller.say("Write your question after /ask.")


COMMANDS = (
    Command("help", N_("List the commands"), _help, takes_argument=False),
    Command("ask", N_("Ask me something in a group"), _ask),
    Command("new", N_("Start afresh in this conversation"), _new),
    Command("stop", N_("Stop the answer that is being written"), _stop, jumps_the_queue=True),
    Command("quiet", N_("Answer in this thread only when mentioned"), _quiet),
    Command("decline", N_("Decline what is waiting for your confirmation"), _decline),
)
