import re
from collections import Counter
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mercury_bot.channels.chat.markdown import DISCORD, SLACK, TELEGRAM, Dialect, Permitted, render

from tests.fakes.chat.base import MARKDOWN, shown
from tests.fakes.chat.slack import PING
from tests.fakes.chat.telegram import parsed

SYNTAX = [
    *" \n*_`#>|[]()<&\\!-@~😀語",
    *(
        "**",
        "~~",
        "\n\n",
        "```",
        "\n```\n",
        "\n```py\n",
        "\n- ",
        "\n1. ",
        "\n> ",
        "\n    ",
        "\n|-|-|\n",
        " | ",
        "\n---\n",
    ),
    *(
        "@everyone",
        "<!channel>",
        "<@U1>",
        "<@&1>",
        "@here",
        "](http://e.test/a_b)",
        "](tg://user?id=1)",
        "![",
        "&lt;",
    ),
    *("http://e.test/x", "<b>", "\n[r]: ", "\r\n", "\ud83d", "\x00"),
]
# Every word is of Greek letters, which no syntax uses, so that each can be accounted for.
WORDS = st.text("αβγδ", min_size=1, max_size=8) | st.just("ω" * 300)
MARKDOWNS = st.lists(st.sampled_from(SYNTAX) | WORDS, max_size=80).map("".join)


def letters(text):
    return Counter(re.findall("[α-ω]", text))


@pytest.mark.parametrize("dialect", [TELEGRAM, DISCORD, SLACK], ids=["telegram", "discord", "slack"])
@settings(max_examples=200)
@given(markdown=MARKDOWNS, limit=st.sampled_from([700, None]), repeats=st.sampled_from([1, 1, 12]))
def test_every_part_fits_stands_alone_and_pings_nobody_and_no_text_is_lost(dialect, markdown, limit, repeats):
    dialect = Dialect(dialect.write, limit or dialect.limit, dialect.size, dialect.max_entities)
    parts = render(markdown * repeats, dialect, Permitted(lambda url: len(url) % 2))
    read = ""
    for part in parts:
        assert max(dialect.size(part.markup), dialect.size(part.plain)) <= dialect.limit
        assert not PING.search(part.plain)
        if dialect.max_entities:
            text = parsed(part.markup) + "".join(re.findall('href="([^"]*)"', part.markup))
        else:
            assert not PING.search(part.markup)
            assert MARKDOWN.parse(part.markup + "\n\nafter")[-2].content == "after", "a fence was left open"
            assert "<img" not in MARKDOWN.render(part.markup)
            text = shown(part.markup) + "".join(re.findall('href="([^"]*)"', MARKDOWN.render(part.markup)))
        assert part.plain.strip()
        read += unquote(text)
    assert letters(markdown * repeats) - letters(read) == {}


@pytest.mark.parametrize(
    ("markdown", "telegram", "discord", "slack"),
    [
        ("# Hi *you*", "<b>Hi </b><i><b>you</b></i>", "**Hi** ***you***", None),
        ("a**b.**c `x<y`", "a**b.**c <code>x&lt;y</code>", r"a\*\*b.\*\*c `x<y`", None),
        ("- a\n  - b\n\n3. c", "• a\n\u2003• b\n\n3. c", "• a\n\u2003• b\n\n3. c", None),
        ("> q", "<blockquote>q</blockquote>", "> q", None),
        (
            "[a](http://e.test)",
            '<a href="http://e.test">a</a>',
            "[a](<http://e.test>)",
            "[a](http://e.test)",
        ),
        (
            "![a](http://e.test)",
            '<a href="http://e.test">a</a>',
            "[a](<http://e.test>)",
            "[a](http://e.test)",
        ),
        ("[a](tg://user?id=1)", "a <code>tg://user?id=1</code>", "a `tg://user?id=1`", None),
        ("see e.test/?q=1.", "see <code>e.test/?q=1</code>.", "see `e.test/?q=1`.", None),
        ("**注意。**内容", "<b>注意。</b>内容", "**\u200b注意。\u200b**内容", None),
        ("a<br>b <B>c</B> <i>d", "a\nb <b>c</b> &lt;i&gt;d", "a\nb **c** \\<i\\>d", None),
        (r"\<b\>c\</b\>", "&lt;b&gt;c&lt;/b&gt;", r"\<b\>c\</b\>", None),
        ("<ul><li>a</li><li>b</li></ul>", "• a\n• b", "• a\n• b", None),
        ("<details>\n<summary>a</summary>\n\nb\n\n</details>", "\n<b>a</b>\n\nb", "**a**\n\nb", None),
        (
            "|名前|b|\n|-|-|\n|x<br>y|1|",
            "<pre><code>名前  b\n----  -\nx y   1</code></pre>",
            "```\n名前  b\n----  -\nx y   1\n```",
            None,
        ),
        ("hi @bob, a@b.test", "hi <code>@bob</code>, a@b.test", "hi `@bob`, a@b.test", None),
    ],
)
def test_what_each_platform_is_sent(markdown, telegram, discord, slack):
    sent = [
        part.markup
        for dialect in (TELEGRAM, DISCORD, SLACK)
        for part in render(markdown, dialect, Permitted(bool))
    ]
    assert sent == [telegram, discord, slack or discord]


def test_nesting_past_the_parsers_depth_loses_nothing():
    (part,) = render(">" * 200 + " deep", DISCORD)
    assert "deep" in part.markup
