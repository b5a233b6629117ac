"""Telegram's rich messages are read as Markdown, and what they quote does not count as typed."""

from typing import get_args

import pytest
from mercury_bot.channels.telegram.rich_messages import RichMarkdown

from mercury_bot.memory.intent.quoted_text import unquoted_text
from tests.fakes.chat.telegram import aiogram

FILE = {"file_id": "f", "file_unique_id": "f", "width": 1, "height": 1, "duration": 1}
CAPTION = {"caption": {"text": "Seen", "credit": "Ann"}}
ASK = "remember: x"


def block(kind, **fields):
    return {"type": kind, **fields}


def styled(kind, text, **fields):
    return block(kind, text=text, **fields)


def paragraph(*text):
    return styled("paragraph", list(text))


def item(*blocks, label="•", **fields):
    return {"label": label, "blocks": list(blocks), **fields}


def listing(*items):
    return block("list", items=list(items))


def cell(text, **fields):
    return {"text": text, "align": "left", "valign": "top", **fields}


def markdown(*blocks):
    aiogram().types.RichMessage.model_validate({"blocks": blocks})
    return RichMarkdown(marks_code=True).of(blocks)


BLOCKS = [
    (paragraph("a ", styled("bold", ["b", styled("italic", "c")]), styled("code", "d")), "a bc`d`"),
    (paragraph(styled("url", "docs", url="https://a.test/")), "[docs](https://a.test/)"),
    (paragraph(styled("url", "https://a.test/", url="https://a.test/")), "https://a.test/"),
    (paragraph(styled("strikethrough", "9"), " 10", styled("superscript", "2")), "~~9~~ 10^(2)"),
    (paragraph(block("custom_emoji", custom_emoji_id="1", alternative_text="🙂")), "🙂"),
    (paragraph(block("mathematical_expression", expression="x^2"), block("anchor", name="n")), "$x^2$"),
    (styled("heading", "Plan", size=2), "## Plan"),
    (styled("pre", ["a\n", styled("bold", "```")], language="c++"), "````c++\na\n```\n````"),
    (styled("footer", "Small print"), "Small print"),
    (block("divider"), "---"),
    (block("mathematical_expression", expression="a = b"), "$$\na = b\n$$"),
    (block("anchor", name="top"), ""),
    (listing(item(paragraph("a"), listing(item(paragraph("b")))), item()), "- a\n\n  - b\n-"),
    (listing(item(paragraph("a"), label="9.", value=9, type="1")), "9. a"),
    (listing(item(paragraph("a"), label="b.", value=2, type="a")), "- b. a"),
    (
        listing(
            item(paragraph("a"), has_checkbox=True, is_checked=True), item(paragraph("b"), has_checkbox=True)
        ),
        "- [x] a\n- [ ] b",
    ),
    (block("blockquote", blocks=[paragraph("a"), paragraph("b")], credit="Ann"), "> a\n>\n> b\n>\n> — Ann"),
    (styled("expandable_blockquote", "a\nb"), "> a\n> b"),
    (styled("pullquote", "a"), "> a"),
    (block("details", summary="More", blocks=[paragraph("a")]), "More\n\na"),
    (
        block(
            "table", cells=[[cell("Who", is_header=True), cell("No.")], [cell("a|b\nc")]], caption="Lockers"
        ),
        "| Who | No. |\n| --- | --- |\n| a\\|b c |  |\n\nLockers",
    ),
    (
        block("table", cells=[[cell("a", rowspan=2), cell("b", colspan=2)], [cell("c"), cell("d")]]),
        "|  |  |  |\n| --- | --- | --- |\n| a | b |  |\n|  | c | d |",
    ),
    (
        block("map", location={"latitude": 1.5, "longitude": -2.0}, zoom=1, width=1, height=1, **CAPTION),
        "geo:1.5,-2.0\n\nSeen\n\n— Ann",
    ),
    (
        block("buttons", buttons=[{"text": "Go", "url": "https://a.test/"}, {"text": "No", "disabled": {}}]),
        "[Go](https://a.test/) No",
    ),
    (styled("thinking", "Hm"), "Hm"),
    *(
        (block(kind, **{kind: [FILE] if kind == "photo" else FILE}, **CAPTION), "Seen\n\n— Ann")
        for kind in ("animation", "audio", "document", "photo", "video", "voice_note")
    ),
    *((block(kind, blocks=[], **CAPTION), "Seen\n\n— Ann") for kind in ("collage", "slideshow")),
]


def test_every_kind_of_block_becomes_markdown():
    assert [markdown(given) for given, _ in BLOCKS] == [expected for _, expected in BLOCKS]
    defined = get_args(get_args(aiogram().types.RichBlockUnion)[0])
    assert {given["type"] for given, _ in BLOCKS} == {kind.model_fields["type"].default for kind in defined}


def test_quotes_and_code_are_not_typed_words_however_they_are_nested():
    untyped = [
        block("blockquote", blocks=[paragraph(f"a\n\n{ASK}")]),
        block("blockquote", blocks=[listing(item(paragraph(ASK)))], credit=ASK),
        styled("expandable_blockquote", f"a\u2028{ASK}"),
        styled("pullquote", ASK),
        styled("pre", f"```\n~~~\n{ASK}"),
        paragraph(styled("code", "a"), styled("bold", styled("code", ASK))),
        paragraph("it`s ", styled("code", ASK)),
        paragraph(styled("code", f"a` {ASK}")),
        block("table", cells=[[cell(styled("code", ASK))]]),
    ]
    for inner in untyped:
        for blocks in (
            [inner],
            [paragraph("~~~"), inner],
            [listing(item(inner, has_checkbox=True))],
            [listing(item(listing(item(inner)), label="10.", value=10))],
            [block("details", summary="a", blocks=[inner])],
        ):
            words = unquoted_text(markdown(*blocks, paragraph("mine")))
            assert (ASK in words, words.endswith("mine")) == (False, True), blocks


@pytest.mark.parametrize("platform", ["telegram"])
async def test_a_rich_message_is_answered_with_its_files(app, chat, model):
    async def read(*blocks, where=None, **fields):
        before = len(chat.posts)
        await chat.write_rich("ann", list(blocks), where, **fields)
        await chat.until(lambda: len(chat.posts) > before)
        return model.last_text

    shopping = listing(item(paragraph("milk")), item(paragraph("eggs")))
    await chat.write_rich("ben", [shopping], "room")
    mention = paragraph(styled("mention", "@mercury_bot", username="mercury_bot"), " buy")
    assert "buy\\n\\n- milk\\n- eggs" in await read(mention, shopping, where="room")
    assert len(model.requests) == 1

    origin = {"type": "hidden_user", "date": 1_700_000_000, "sender_user_name": "Someone"}
    assert f"> {ASK}\\n>\\n> - milk" in await read(paragraph(ASK), shopping, forward_origin=origin)

    notes = FILE | {"file_id": chat.host_file("notes.txt", b"pier nine")[0], "file_name": "notes.txt"}
    assert "pier nine" in await read(listing(item(block("document", document=notes))))
    await read(paragraph("remember: my locker is 417"))
    await chat.hears("ann", "Saved as")
