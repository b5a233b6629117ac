import pytest
from playwright.async_api import expect

from tests.web.actions import another_tab, button, follow, is_accessible, link, sees

PATH = "personal/notes/Plans.md"


def editor(page):
    return page.get_by_label("Text, in Markdown")


async def notes(person):
    paths = (await person.get("/wiki/list"))["files"]
    return {path.rpartition("/")[2]: (await person.get("/wiki/read", path=path))["content"] for path in paths}


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ("Replace it with my text", {"Plans.md": "Mine"}),
        ("save my text as another note", {"Plans.md": "Theirs", "Plans 2.md": "Mine"}),
        ("discard my text", {"Plans.md": "Theirs"}),
    ],
)
async def test_typed_text_outlasts_esc_and_a_reload_and_a_clash_is_settled(ada, app, choice, kept):
    ada.expected += ["412"]
    await app.alice.call("POST", "/wiki/write", {"path": PATH, "content": "First"})
    await follow(ada, "Wiki")
    await follow(ada, "Plans")
    await button(ada, "Edit").click()
    await editor(ada).fill("Mine")
    await ada.keyboard.press("Escape")
    await sees(ada, "changes to this that are not saved")
    await app.alice.call("POST", "/wiki/write", {"path": PATH, "content": "Theirs"})
    await ada.reload()

    await button(ada, "Edit").click()
    await expect(editor(ada)).to_have_value("Mine")
    await button(ada, "Save").dblclick()
    await expect(ada.get_by_label("The newer version")).to_have_value("Theirs")
    await ada.get_by_label(choice).check()
    await button(ada, "Save").click()
    await expect(ada.get_by_role("dialog")).to_have_count(0)
    await expect(ada.get_by_text("not saved")).to_have_count(0)
    assert await notes(app.alice) == kept


async def test_a_note_is_written_found_renamed_and_deleted(ada, app):
    await follow(ada, "Wiki")
    tab = await another_tab(ada)
    await button(ada, "New note").click()
    await editor(ada).fill("Le café ouvre à huit heures")
    await ada.keyboard.press("Escape")
    await button(ada, "New note").click()
    await ada.get_by_label("Title").fill("Plans")
    await button(ada, "Save").click()
    await expect(link(tab, "Plans")).to_be_visible()
    await tab.get_by_role("searchbox", name="Search the wiki").fill("heures cafe")
    await expect(link(tab, "Le café ouvre")).to_be_visible()

    await button(ada, "Rename this note").click()
    await expect(ada.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    await ada.keyboard.type("Hours\n")
    await expect(ada.get_by_role("heading", level=1)).to_have_text("Hours")
    assert await notes(app.alice) == {"Hours.md": "Le café ouvre à huit heures"}
    await button(ada, "Delete this note").dblclick()
    await is_accessible(ada)
    await button(ada, "Delete").click()
    await sees(tab, "Nothing matches.")
