from mercury_bot.memory.erase.retention import expire
from mercury_bot.util import clock
from tests.actions import confirm, link, stage
from tests.admin.actions import audit, change, invite, set_budget
from tests.knowledge.actions import HANDBOOK, add, write_files
from tests.memory.actions import save


async def erase(person, what):
    assert (await confirm(person, (await person.say(f"/erase {what}")).of("pending")[0]["token"]))["resolved"]


async def test_it_says_who_did_what_and_forgets_who_an_erased_person_was(app, alice, model, home, tmp_path):
    dana, as_dana = await invite(alice, name="Dana Quixley")
    await link(as_dana, app.bob)
    await change(alice, dana, roles=["finance"])
    await set_budget(alice, 9000, account=dana)
    await confirm(app.bob, await stage(app.bob, model, "web_fetch", url="http://127.0.0.1/"), decline=True)
    await app.bob.say("/config memory.journal on")
    await app.bob.get("/export")
    await erase(app.bob, await save(app.bob, "My locker is 417."))
    await app.bob.call("DELETE", "/conversation", params={"id": "c"})
    await add(app, write_files(tmp_path / "handbook", HANDBOOK))
    await alice.call("DELETE", "/knowledge/sources", params={"name": "handbook"})
    before = await audit(alice)
    assert before == [
        ("static:alice", "invite", dana, ""),
        (dana, "sign_in", None, ""),
        ("static:bob", "link", dana, ""),
        ("static:alice", "roles", dana, "finance"),
        ("static:alice", "budget", dana, "9000"),
        ("static:bob", "settings", None, "memory.journal"),
        ("static:bob", "export", None, ""),
        ("static:bob", "confirm", None, "erase.fact"),
        ("static:bob", "erase", None, "fact"),
        ("static:bob", "erase", None, "conversation"),
        ("operator", "source.add", None, "handbook"),
        ("static:alice", "source.remove", None, "handbook"),
    ]
    assert await audit(alice, account="static:bob") == before[:-2]
    assert '"type":"audit"' in (await app.bob.get("/export")).json

    await erase(app.bob, "me")
    after = await audit(alice)
    erased = after[-1][0]
    assert after[-1] == (erased, "erase", erased, "person")
    assert after[:12] == [
        tuple(erased if cell in (dana, "static:bob") else cell for cell in each) for each in before
    ]
    stored = b"".join(file.read_bytes() for file in home.glob("mercury.db*"))
    assert [each for each in (dana, "static:bob", "Quixley") if each.encode() in stored] == []


async def test_it_comes_in_pages_and_is_kept_as_long_as_the_setting_says(start, time_machine):
    app = await start(MERCURY_AUDIT_DAYS=10)
    for tokens in range(5):
        time_machine.move_to((clock.now() + 4 * clock.DAY) / 1000)
        await set_budget(app.alice, tokens)
    await expire(app.mercury.memories)
    first = await app.alice.get("/admin/audit", limit=2)
    rest = await app.alice.get("/admin/audit", limit=2, offset=first["nextOffset"])
    assert [each["detail"] for each in first["entries"] + rest["entries"]] == ["4", "3", "2"]
    assert rest["nextOffset"] is None


async def test_a_source_for_another_role_is_not_named(app, tmp_path):
    await add(app, write_files(tmp_path / "pay", HANDBOOK), "payroll", "finance")
    assert "payroll" not in str([await audit(app.alice), (await app.alice.get("/admin/health")).json])
    await change(app.alice, "static:alice", roles=["finance"])
    assert (await audit(app.alice))[0] == ("operator", "source.add", None, "payroll (finance)")
