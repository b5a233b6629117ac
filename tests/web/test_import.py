from tests.memory.transfer.exports import as_json, chatgpt, node, zipped
from tests.web.actions import button, follow, is_accessible, sees

RECORD_PROGRESS = """dialog => {
    window.shown = [];
    const record = () => {
        const [status, bar] = [dialog.querySelector("[role=status]"), dialog.querySelector("progress")];
        if (bar) shown.push([status.textContent, bar.value]);
    };
    new MutationObserver(record).observe(dialog, { subtree: true, childList: true, attributes: true });
}"""


async def test_an_export_from_chatgpt_shows_its_progress_and_report_and_joins_the_list(ada):
    trip = chatgpt("a", "Sailing plans", "Where to?", "To Piran.", node("tool", "Ten results"))
    export = zipped({"conversations.json": as_json(trip, {"mapping": {}})})
    await follow(ada, "Settings")
    await button(ada, "Import").click()
    dialog = ada.get_by_role("dialog")
    chooser = dialog.get_by_label("the zip from ChatGPT")

    await chooser.set_input_files({"name": "cut.zip", "mimeType": "application/zip", "buffer": export[:50]})
    await button(dialog, "Import").click()
    await sees(dialog, "That zip is damaged")
    await chooser.set_input_files({"name": "export.zip", "mimeType": "application/zip", "buffer": export})
    await dialog.evaluate(RECORD_PROGRESS)
    await button(dialog, "Import").click()

    await sees(ada, "New conversations: 1. New messages: 2.")
    await sees(ada, "Tool calls and their output")
    await sees(ada, "Conversation 2")
    shown = await ada.evaluate("shown")
    assert (["Sending export.zip…", 1] in shown, ["Importing…", 1] in shown) == (True, True), shown
    await is_accessible(ada)
    await button(ada, "Close").click()
    await follow(ada, "Sailing plans")
    await sees(ada, "To Piran.")
