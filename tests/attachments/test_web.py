import asyncio

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.attachments.samples import tone
from tests.fakes.steps import Call
from tests.web.actions import button, composer, is_accessible, is_idle, sees

BRING = """(target, [type, name]) => {
    const files = new DataTransfer();
    files.items.add(new File([`words of ${name}`], name));
    const options = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
    target.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


@pytest.fixture
async def app(start, aiohttp_server):
    """Its transcriber fails the first time."""
    replies = [web.json_response({"text": "Book the small room"}), web.Response(status=400)]

    async def transcribe(request):
        await request.read()
        return replies.pop()

    (endpoint := web.Application()).router.add_post("/audio/transcriptions", transcribe)
    url = (await aiohttp_server(endpoint)).make_url("/")
    return await start(MERCURY_TRANSCRIBER="openai:whisper-1", MERCURY_TRANSCRIBER_URL=url)


async def test_files_are_picked_pasted_and_dropped_and_a_refusal_gives_them_back(ada, model):
    ada.expected.append("413")
    async with ada.expect_file_chooser() as choosing:
        await button(ada, "Attach files").click()
    picked = [{"name": f"{n}é.txt", "mimeType": "text/plain", "buffer": b"x"} for n in range(9)]
    await (await choosing.value).set_files(picked)
    await composer(ada).evaluate(BRING, ["paste", "pasted.txt"])
    await ada.locator(".scroller").evaluate(BRING, ["drop", "dropped.txt"])
    await composer(ada).press("Enter")
    await sees(ada, "at most 10 files")
    await is_accessible(ada)

    await button(ada, "Remove 0é.txt").click()
    await composer(ada).press("Enter")
    await expect(ada.locator(".reply .prose")).to_have_text("ok")
    await is_idle(ada)
    assert all(words in model.last_text for words in ("1é.txt", "words of pasted", "words of dropped"))
    await ada.reload()
    await expect(ada.locator(".question .attached li")).to_have_count(10)


async def test_a_recording_is_sent_again_by_a_retry_and_shows_what_was_heard(ada):
    note = {"name": "note.wav", "mimeType": "audio/wav", "buffer": tone(1)}
    await ada.locator("input[type=file]").set_input_files(note)
    await composer(ada).press("Enter")
    await sees(ada.locator(".log"), "could not transcribe")
    await button(ada, "Try again").click()
    await expect(ada.locator(".heard")).to_have_text(["Heard: “Book the small room”"])
    await expect(ada.locator(".reply .prose").last).to_have_text("ok")
    await ada.reload()
    await expect(ada.locator(".heard")).to_have_text(["Heard: “Book the small room”"])


async def test_a_chart_shows_inline_and_a_file_is_saved_also_after_a_reload(ada, model):
    chart = Call("make_chart", sql="VALUES ('North', 3), ('South', 5)", title="Sales")
    model.script([chart, Call("send_file", name="notes.md", content="# Hi")], "Here.")
    await ada.get_by_role("textbox", name="Message").fill("draw it")
    await ada.keyboard.press("Enter")
    for _ in range(2):
        await expect(ada.get_by_role("img", name="Sales")).to_have_js_property("naturalWidth", 1200)
        async with ada.expect_download() as download:
            await ada.get_by_role("button", name="notes.md").click()
        assert await asyncio.to_thread((await (await download.value).path()).read_text) == "# Hi"
        await ada.reload()
