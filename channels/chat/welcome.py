"""What Mercury says when it first meets a person or a room: what it can do, and what it reads there."""

from mercury_bot.channel import Catalog, paragraphs


def to_a_person(catalog: Catalog) -> str:
    return paragraphs(
        catalog.say(
            "Hello, I am Mercury. I answer questions, read files, remember what you ask me to, set "
            "reminders, and catch you up on rooms that we are both in."
        ),
        catalog.say("What you write here stays out of those rooms. /help lists my commands."),
    )


def to_a_room(catalog: Catalog, serves_history: bool) -> str:
    if serves_history:
        reads = catalog.say(
            "When I am called, I read the thread or the last few messages here, and earlier ones if "
            "someone asks. Members can also ask me about this room in a direct message."
        )
    else:
        reads = catalog.say(
            "I read only the messages that call me, and those that they reply to. "
            "If I miss a mention, use /ask. To have me sum up this group, one of my admins sends "
            "/config rooms.keep_history on"
        )
    return paragraphs(
        catalog.say(
            "Hello, I am Mercury. Mention me to ask something, sum up a discussion, or remind a colleague."
        ),
        reads,
        catalog.say("I use nobody's private memory here. /help lists my commands."),
    )


def suggested_prompts(catalog: Catalog) -> list[str]:
    return [
        catalog.say("What can you do for me?"),
        catalog.say("What did I miss in #general since yesterday?"),
        catalog.say("What do you remember about me?"),
        catalog.say("Remind me tomorrow at 9:00 to plan my day"),
    ]
