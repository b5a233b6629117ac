"""Commands about a person's accounts, and what they have allowed."""

from mercury_bot.auth.sign_ins import LINK_MINUTES, SignIns
from mercury_bot.commands.registry import Command, CommandContext, SignInLink
from mercury_bot.i18n import N_, UserError
from mercury_bot.linking.codes import CODE_MINUTES, listed
from mercury_bot.tools.web.fetch import LONGEST_URL
from mercury_bot.util.text import literal


async def _link(context: CommandContext, argument: str) -> str:
    if argument:  # a real code never gets here: the pipeline takes it first
        raise UserError(N_("That is not a link code. Send /link on its own to get one."))
    code = (await context.linking.issue(context.caller)).code
    links = [f"<{link.format(code)}>" for link in context.linking.deep_links.values()]
    text = context.caller.say(
        "Your link code is `{code}`. Within {minutes} minutes, send it to me twice from your other account. "
        "Give it to nobody else: whoever sends it shares everything with you.",
        code=code,
        minutes=CODE_MINUTES,
    )
    return "\n\n".join((text, *links))


async def _accounts(context: CommandContext, _argument: str) -> str:
    caller = context.caller
    return caller.say(
        "Your accounts: {accounts}. /link adds one; /unlink and an account removes it.",
        accounts=listed(caller, caller.person.accounts),
    )


async def _unlink(context: CommandContext, argument: str) -> str:
    caller = context.caller
    if not argument:
        return await _accounts(context, argument)
    left, took_data = await context.linking.unlink(caller.person, argument.strip("` "), caller)
    await caller.reload()
    if took_data:
        return caller.say(
            "Unlinked {accounts}, along with what came with the link.", accounts=listed(caller, left)
        )
    return caller.say(
        "Unlinked {accounts}. The data stays with the other accounts.", accounts=listed(caller, left)
    )


async def _web(context: CommandContext, argument: str) -> str | SignInLink:
    caller, sign_ins = context.caller, context.sign_ins
    if argument.lower() == "revoke":
        await SignIns(caller.database).revoke(caller.person.accounts)
        return caller.say("Every browser that signed in through me is now signed out.")
    if argument:
        raise UserError(N_("Send /web for a sign-in link, or /web revoke to sign out of every browser."))
    if not sign_ins.address:
        raise UserError(N_("Sign-in links to the web app are off here. Ask the operator to turn them on."))
    # A link would outlast the issuer's word that they are still there.
    if any(
        caller.account.startswith(f"{each.name}:")
        for each in context.visit.memory.shared.settings.auth.issuers
    ):
        raise UserError(
            N_("Open {address} and sign in there with your organisation's account."), address=sign_ins.address
        )
    text = caller.say(
        "This link signs you in to the web app. It works once, within {minutes} minutes. "
        "Give it to nobody else.",
        minutes=LINK_MINUTES,
    )
    return SignInLink(text, await sign_ins.link(sign_ins.address, caller.account))


async def _sites(context: CommandContext, argument: str) -> str:
    caller = context.caller
    if not argument:
        if not (sites := await context.sites.all()):
            return caller.say("I ask you before I read any site.")
        return caller.say(
            "I read these sites without asking: {sites}. To take one back, send /sites revoke and its name.",
            sites=listed(caller, sites),
        )
    verb, _, site = argument.partition(" ")
    # Parsing an address normalises its host, which takes quadratic time.
    if verb.lower() != "revoke" or len(site) > LONGEST_URL or not await context.sites.revoke(site):
        raise UserError(N_("Send /sites revoke and one of the names that /sites lists."))
    return caller.say("I will ask before I read {site} again.", site=literal(site.strip()))


async def _logout(context: CommandContext, argument: str) -> str:
    caller = context.caller
    if argument and await context.logins.forget(caller, argument):
        return caller.say("I have forgotten your login to {service}.", service=literal(argument))
    if not (services := await context.logins.services_of(caller)):
        return caller.say("You are not signed in to any service.")
    return caller.say(
        "You are signed in to {services}. To sign out, send /logout and the name.",
        services=listed(caller, services),
    )


COMMANDS = (
    Command("link", N_("Get a code that links another account to you"), _link, is_private=True),
    Command("accounts", N_("List your accounts"), _accounts, takes_argument=False, is_private=True),
    Command("unlink", N_("Unlink one of your accounts"), _unlink, is_private=True),
    Command("web", N_("Get a link that signs you in to the web app"), _web, is_private=True),
    Command("sites", N_("List or revoke the sites that I read without asking"), _sites),
    Command("logout", N_("Sign out of a service"), _logout, is_private=True),
)
