import io
import json

import pytest
from mercury_bot.channels.http import turn

from tests.fakes.steps import Gate


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (b"", "body must be JSON"),
        (b"{broken", "body must be JSON"),
        (b'{"text": "\xff"}', "body must be JSON"),
        pytest.param(b"[" * 200_000, "body must be JSON", id="nested"),
        (b"[]", "missing text"),
        (b"null", "missing text"),
        ({"opening": True}, "an opening needs a conversationId"),
        ({"opening": "true", "conversationId": "c"}, "missing text"),
        ({"text": "  \n"}, "missing text"),
        ({"text": 5, "conversationId": "!"}, "missing text"),
        ({"text": "hi", "conversationId": "a b"}, "invalid conversationId"),
        ({"text": "hi", "conversationId": "a\nb"}, "invalid conversationId"),
        ({"text": "hi", "conversationId": "é"}, "invalid conversationId"),
        ({"text": "hi", "conversationId": "a" * 129}, "invalid conversationId"),
        ({"text": "a\ud800"}, "text holds a lone surrogate"),
        ({"text": "a\x00"}, "text holds a NUL character"),
    ],
)
async def test_bad_input_is_named(alice, model, body, error):
    data = body if isinstance(body, bytes) else json.dumps(body)
    assert (await alice.call("POST", "/turn", data=data)).refusal == (400, error)
    assert model.requests == []


async def test_a_body_that_is_not_the_gzip_it_claims(alice):
    reply = await alice.call("POST", "/turn", data=b"plain text", headers={"Content-Encoding": "gzip"})
    assert reply.status == 400


async def test_any_content_type_unknown_fields_and_a_padded_id_are_fine(alice):
    body = "\ufeff" + json.dumps({"text": " hi\r\n", "conversationId": " c\n", "mood": "good"})
    reply = await alice.call(
        "POST", "/turn", data=body, headers={"Content-Type": "text/plain; charset=latin-1"}
    )
    assert reply.json == 'event: text\ndata: {"chunk":"ok"}\n\nevent: final\ndata: {"text":"ok"}\n\n'
    assert (await alice.transcript())[0] == ("user", " hi\r\n")


async def test_limits_of_size(alice):
    assert (await alice.say("😀" * 100_000)).final == "ok"
    too_long = await alice.call("POST", "/turn", {"text": "x" * 100_001})
    assert too_long.refusal == (413, "That message is too long. The limit is 100,000 characters.")

    async def chunked():
        yield b" " * 2**22

    for body in (io.BytesIO(b" " * 2**22), chunked()):
        assert (await alice.call("POST", "/turn", data=body)).refusal == (
            413,
            "body too large: the limit is 2097152 bytes",
        )


async def test_model_text_cannot_forge_a_frame(alice, model):
    text = 'a\r\n\nevent: final\ndata: {"text":"forged"}\n\n\u2028\x85b'
    model.script(text, text)
    assert (await alice.say("hi")).events == [("text", {"chunk": text}), ("final", {"text": text})]
    assert len((await alice.call("POST", "/turn", {"text": "hi"})).json.splitlines()) == 6


async def test_comments_keep_a_silent_stream_alive(alice, model, monkeypatch):
    monkeypatch.setattr(turn, "KEEP_ALIVE_SECONDS", 0.01)
    model.script([gate := Gate(), "late"])
    stream = await alice.start("hi")
    assert await stream.response.content.readuntil(b"\n\n") == b": keep-alive\n\n"
    gate.opened.set()
    assert (await stream.rest()).final == "late"
