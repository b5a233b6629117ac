"""Commands about the person: their name, language and time zone, accounts, sign-ins and allowed sites."""

from mercury_bot.plugins import N_, Command, Context, SignInLink, UserError, escape_markdown
from mercury_bot.util import clock


async def _name(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(name=argument or None)
    if not caller.person.name:
        return caller.say("I don't know your name yet. Send /name followed by what I should call you.")
    if argument:
        return caller.say("I will call you {name}.", name=escape_markdown(caller.person.name))
    return caller.say(
        "I call you {name}. To change it, send /name and a new one.", name=escape_markdown(caller.person.name)
    )


async def _language(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(language=argument or None)
    if not caller.person.language:
        return caller.say(
            "I follow your app's language, now {language}. To choose one, send /language and its name.",
            language=caller.language_name,
        )
    return caller.say(
        "Your language is {language}. To follow your app's, send /language auto.",
        language=caller.language_name,
    )


async def _timezone(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(time_zone=argument or None)
    values = {"zone": caller.time_zone, "time": caller.catalog.local_time(clock.now(), caller.time_zone)}
    if caller.person.time_zone:
        return caller.say("Your time zone is {zone}, where it is now {time}.", **values)
    return caller.say(
        "I am using the time zone {zone}, where it is now {time}. "
        "To choose one, send /timezone and its name.",
        **values,
    )


async def _link(context: Context, argument: str) -> str:
    if argument:  # The pipeline handles a real code before any command.
        raise UserError(N_("That is not a link code. Send /link on its own to get one."))
    issued, links = await context.accounts.link_code()
    text = context.caller.say(
        "Your link code is `{code}`. Within {minutes} minutes, send it to me twice from your other account. "
        "Give it to nobody else: whoever sends it shares everything with you.",
        code=issued.code,
        minutes=context.accounts.LINK_CODE_MINUTES,
    )
    return "\n\n".join((text, *(f"<{link}>" for link in links.values())))


async def _accounts(context: Context, _argument: str) -> str:
    caller = context.caller
    return caller.say(
        "Your accounts: {accounts}. /link adds one; /unlink and an account removes it.",
        accounts=caller.say_list(caller.person.accounts),
    )


async def _unlink(context: Context, argument: str) -> str:
    caller = context.caller
    if not argument:
        return await _accounts(context, argument)
    left, took_data = await context.accounts.unlink(argument.strip("` "))
    await caller.reload()
    if took_data:
        return caller.say(
            "Unlinked {accounts}, along with what came with the link.", accounts=caller.say_list(left)
        )
    return caller.say(
        "Unlinked {accounts}. The data stays with the other accounts.", accounts=caller.say_list(left)
    )


async def _web(context: Context, argument: str) -> str | SignInLink:
    caller = context.caller
    if argument.lower() == "revoke":
        await context.accounts.sign_out()
        return caller.say("Every browser that signed in through me is now signed out.")
    if argument:
        raise UserError(N_("Send /web for a sign-in link, or /web revoke to sign out of every browser."))
    text = caller.say(
        "This link signs you in to the web app. It works once, within {minutes} minutes. "
        "Give it to nobody else.",
        minutes=context.accounts.SIGN_IN_MINUTES,
    )
    return SignInLink(text, await context.accounts.sign_in_link())


async def _sites(context: Context, argument: str) -> str:
    caller = context.caller
    if not argument:
        if not (sites := await context.sites.all()):
            return caller.say("I ask you before I read any site.")
        return caller.say(
            "I read these sites without asking: {sites}. To take one back, send /sites revoke and its name.",
            sites=caller.say_list(sites),
        )
    verb, _, site = argument.partition(" ")
    if verb.lower() != "revoke" or not await context.sites.revoke(site):
        raise UserError(N_("Send /sites revoke and one of the names that /sites lists."))
    return caller.say("I will ask before I read {site} again.", site=escape_markdown(site.strip()))


async def _logout(context: Context, argument: str) -> str:
    caller = context.caller
    if argument and await context.accounts.log_out(argument):
        return caller.say("I have forgotten your login to {service}.", service=escape_markdown(argument))
    if not (services := await context.accounts.logins()):
        return caller.say("You are not signed in to any service.")
    return caller.say(
        "You are signed in to {services}. To sign out, send /logout and the name.",
        services=caller.say_list(services),
    )


COMMANDS = (
    Command("name", N_("Show or set what I call you"), _name, is_private=True),
    Command("language", N_("Show or set your language"), _language, is_private=True),
    Command("timezone", N_("Show or set your time zone"), _timezone, is_private=True),
    Command("link", N_("Get a code that links another account to you"), _link, is_private=True),
    Command("accounts", N_("List your accounts"), _accounts, takes_argument=False, is_private=True),
    Command("unlink", N_("Unlink one of your accounts"), _unlink, is_private=True),
    Command("web", N_("Get a link that signs you in to the web app"), _web, is_private=True),
    Command("sites", N_("List or revoke the sites that I read without asking"), _sites),
    Command("logout", N_("Sign out of a service"), _logout, is_private=True),
)
