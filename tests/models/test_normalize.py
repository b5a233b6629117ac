import pytest
from hypothesis import given
from hypothesis import strategies as st

from mercury_bot.models import Text, Thought
from mercury_bot.models.normalize import ThinkSplitter


def pieces(data, text):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


@pytest.mark.parametrize(
    ("written", "thought", "answer"),
    [
        ("<think>plan</think>Hi", "plan", "Hi"),
        ("\n<think>a < b </t</think>\n\nHi", "a < b </t", "Hi"),
        ("<think>never closed</thi", "never closed</thi", ""),
        ("<thought>plan</thought>Hi", "plan", "Hi"),
        ("<thinking>a </think> b</thinking>\nHi", "a </think> b", "Hi"),
        ("<reasoning>plan</reasoning>[THINK]ned[/THINK]Hi", "planned", "Hi"),
        ("Use <think>tags</think> so", "", "Use <think>tags</think> so"),
        ("\n    x = 1\n    y = 2", "", "    x = 1\n    y = 2"),
        (" Hi", "", "Hi"),
        ("<thin ice", "", "<thin ice"),
        ("<thi", "", "<thi"),
        ("[Friday 2026-12-25 12:54 America/New_York]\nHi", "", "Hi"),
        ("<Friday 2026-12-25 12:54 Europe/Rome>\nHi", "", "Hi"),
        ("[Friday notes](http://x) [Friday 2026-12-25 12:54 UTC]", "", None),
        ("[Friday", "", None),
    ],
)
@given(data=st.data())
def test_the_split_is_the_same_however_the_deltas_fall(data, written, thought, answer):
    splitter = ThinkSplitter()
    deltas = [delta for piece in pieces(data, written) for delta in splitter.feed(piece)] + [
        *splitter.flush()
    ]
    assert "".join(delta.chunk for delta in deltas if isinstance(delta, Thought)) == thought
    assert "".join(delta.chunk for delta in deltas if isinstance(delta, Text)) == (
        written if answer is None else answer
    )
