"""What a person did not type reaches the core as a Markdown quote or as code."""

import re

import pytest
from markdown_it import MarkdownIt
from mercury_bot.channels.chat.quoting import as_markdown

from mercury_bot.plugins import Plugin, tool
from mercury_bot.turn.pipeline import Pipeline
from tests.fakes.steps import Call


def only(*platforms):
    return pytest.mark.parametrize("platform", platforms)


def typed(markdown):
    """The words that a Markdown parser finds outside quotes and code."""
    blocks = (block for block in MarkdownIt().parse(markdown) if block.type == "inline" and block.level == 1)
    return " ".join(
        word for b in blocks for t in b.children if t.type == "text" for word in t.content.split()
    )


def entity(kind, text, part, **fields):
    before, length = (len(each.encode("utf-16-le")) // 2 for each in (text[: text.index(part)], part))
    return {"type": kind, "offset": before, "length": length, **fields}


@pytest.fixture
def heard(chat, monkeypatch):
    """Awaits the sending of a message, and returns the text with which its turn starts."""
    texts, start = [], Pipeline.start

    def noting(self, origin, request):
        texts.append(request.text)
        chat.changed()
        return start(self, origin, request)

    async def heard(sending):
        await sending
        await chat.until(lambda: texts)
        return texts.pop()

    monkeypatch.setattr(Pipeline, "start", noting)
    return heard


@pytest.mark.parametrize(
    ("written", "markdown", "words"),
    [
        ("one\n\ntwo > three", "one\n\ntwo > three", "one two > three"),
        ("> no\n>\n> no\nyes", "> no\n>\n> no\n\nyes", "yes"),
        ("yes\n>>>no\n\nno", "yes\n> no\n>\n> no", "yes"),
        (">>> ```no\nno```\nno", "> ```\n> no\n> no\n> ```\n>\n> no", ""),
        ("yes ```no``` yes", "yes `no` yes", "yes yes"),
        ("```no\n\nno```\nyes", "```\nno\n\nno\n```\nyes", "yes"),
        ("yes ```no\n>>> no``` yes", "yes\n\n```\nno\n>>> no\n```\n yes", "yes yes"),
        ("> ```no\nno``` no\nyes", "> ```\n> no\n> no\n> ```\n>  no\n\nyes", "yes"),
        ("```no `no````", "```\nno `no`\n```", ""),
        ("it`s ```no```", "it`s\n\n```\nno\n```", "it`s"),
        ("yes ``` yes", "yes ``` yes", "yes ``` yes"),
    ],
)
def test_chat_markup_becomes_markdown(written, markdown, words):
    assert (as_markdown(written), typed(markdown)) == (markdown, words)


async def test_a_forward_is_a_quote_and_no_command(app, chat, heard):
    assert await heard(chat.forward("ann", "/new")) == "> /new"
    assert await heard(chat.forward("ann", "a < b\n\nremember: x")) == "> a < b\n>\n> remember: x"


@only("slack", "discord")
async def test_quotes_and_fences_are_mended(app, chat, heard):
    assert await heard(chat.write("ann", "see\n>>> a\n\nremember: x", "room")) == "see\n> a\n>\n> remember: x"
    fence = {"slack": "```\npy\nx = 1\n```", "discord": "```py\nx = 1\n```"}[chat.name]
    assert await heard(chat.write("ann", "```py\nx = 1```")) == fence
    assert await heard(chat.command("ann", "/ask >>> remember: x")) == "/ask > remember: x"


@only("slack")
async def test_a_shared_message_follows_its_comment_and_a_link_preview_is_left_out(app, chat, heard):
    assert await heard(chat.forward("ann", "remember: x", comment="true?")) == "true?\n\n> remember: x"
    assert await heard(chat.write("ann", "look", attachments=[{"text": "a page"}])) == "look"
    await chat.forward("ann", "")
    await chat.hears("ann", "only read text")


@only("telegram")
async def test_telegram_entities_get_their_marks_back(app, chat, heard):
    text = "😀 see x😀y\nquote\n\nwith code\nmine\nx = 1\nmore\nend"
    entities = [
        entity("code", text, "x😀y"),
        entity("code", text, "code"),
        entity("blockquote", text, "quote\n\nwith code"),
        entity("pre", text, "x = 1", language="python"),
        entity("expandable_blockquote", text, "more"),
    ]
    assert await heard(chat.write("ann", text, entities=entities)) == (
        "😀 see `x😀y`\n\n> quote\n>\n> with `code`\n\nmine\n\n```python\nx = 1\n```\n\n> more\n\nend"
    )
    for text, kind, part, words in [
        ("/new", "blockquote", "/new", ""),
        ("/tmp has remember: x", "code", "remember: x", "/tmp has"),
        ("/ask remember: x", "code", "/ask remember: x", ""),
        ("see a\n\n```\nremember: x", "code", "a\n\n```\nremember: x", "see"),
    ]:
        assert typed(await heard(chat.write("ann", text, entities=[entity(kind, text, part)]))) == words
    inline_bot = {"id": 7, "is_bot": True, "first_name": "Inline"}
    await chat.forward("ann", "/ask @mercury_bot hi", "room")
    assert await heard(chat.write("ann", "remember: x", via_bot=inline_bot)) == "> remember: x"
    assert "room" not in chat.busy


@only("telegram")
async def test_a_command_a_token_and_a_code_work_in_monospace(chat, connect, model):
    @tool(label="Deleting", consent=True)
    async def delete(context):
        """Delete."""
        return "Deleted it."

    async def paste(user, text):
        await chat.write(user, text, entities=[entity("pre", text, text, language="text")])

    app = await connect(Plugin("tickets", [delete]))
    await paste("ann", "/help")
    await chat.hears("ann", "/new")
    model.script(Call("delete"))
    await chat.write("ann", "delete it")
    await paste("ann", re.search(r"Confirm: (\S+)", (await chat.hears("ann", "Confirm: ")).text)[1])
    await chat.hears("ann", "Deleted it.")
    code = (await app.alice.call("POST", "/link"))["code"]
    await paste("stranger", code)
    await paste("stranger", f"/link {code}")
    await chat.hears("stranger", "Linked.")
