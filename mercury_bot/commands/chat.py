"""Commands about the conversation."""

from itertools import groupby

from mercury_bot.commands.registry import Command, CommandContext
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.pages import Ending
from mercury_bot.memory.seats import set_advised
from mercury_bot.util.text import paragraphs


async def _help(context: CommandContext, _argument: str) -> str:
    say = context.caller.say
    blocks = [say("Write to me as you would to a colleague, or use a command:")]
    for group, commands in groupby(context.commands, lambda command: command.group):
        lines = (f"- `/{command.name}`: {say(command.summary)}" for command in commands)
        blocks += f"**{say(group)}**", "\n".join(lines)
    return paragraphs(*blocks)


async def _new(context: CommandContext, argument: str) -> str:
    if argument:
        raise UserError(N_("Send /new on its own, and then your message."))
    if context.transcript:
        await context.transcript.start_afresh()
        await context.sessions.end(context.visit, Ending.NEW)
        if context.visit.advised_at is not None:
            await set_advised(context.visit, False)
    return context.caller.say("Starting afresh. Earlier messages stay in the transcript.")


async def _stop(context: CommandContext, _argument: str) -> str:
    if await context.stop_running_turn():
        return context.caller.say("Stopped.")
    return context.caller.say("There is nothing to stop.")


async def _decline(context: CommandContext, _argument: str) -> str:
    receipts = await context.decline_waiting_actions()
    return "\n\n".join(receipts) or context.caller.say("Nothing is waiting for your confirmation here.")


async def _ask(context: CommandContext, _argument: str) -> str:
    return context.caller.say("Write your question after /ask.")


COMMANDS = (
    Command("help", N_("List the commands"), _help, takes_argument=False),
    Command("ask", N_("Ask me something in a group"), _ask),
    Command("new", N_("Start afresh in this conversation"), _new),
    Command("stop", N_("Stop the answer that is being written"), _stop, jumps_the_queue=True),
    Command("decline", N_("Decline what is waiting for your confirmation"), _decline),
)
