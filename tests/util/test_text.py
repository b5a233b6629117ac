from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mercury_bot.util.text import clip, escape_markdown, find_unstorable, sanitize


@given(st.text("a語", max_size=200), st.integers(0, 200))
def test_a_clip_fits_and_counts_what_is_missing(text, limit):
    clipped = clip(text, limit)
    assert len(clipped) <= limit
    kept, marked, rest = clipped.partition("… [")
    if marked:
        assert len(kept) + int(rest.split()[0]) == len(text)


@given(st.text(st.sampled_from("a\x00\ud83d\ude00")))
def test_mended_text_can_be_stored(text):
    assert find_unstorable(sanitize(text)) is None


@given(st.lists(st.sampled_from([*"a_*`[]()<>!~|\\& ", "&amp;", "http://x", "<b>"])).map("".join))
def test_literal_text_renders_as_itself(text):
    tokens = MarkdownIt().enable("strikethrough").parseInline(f"“{escape_markdown(text)}”")[0].children
    assert [(token.type, token.content) for token in tokens] == [("text", f"“{text}”")]
