"""Long files, queries over tables, and the files that Mercury hands back."""

import asyncio
import io
import json
from decimal import Decimal

import openpyxl
import pytest
from PIL import Image

from mercury_bot.attachments import querying
from tests.actions import confirm, use
from tests.attachments.office_samples import workbook
from tests.attachments.samples import form, notices, saved, send
from tests.fakes.steps import Call

SALES = b"region;amount\nNorth;1.200,50\nSouth;80\nNorth;0,25"
BY_REGION = "SELECT region, sum(amount) AS total FROM sales GROUP BY 1 ORDER BY 1"
MANUAL = "\n\n".join(
    f"# Part {number}\n\n{'The gate code is 7731529. ' * (number == 380)}{'Nothing happens here. ' * 40}"
    for number in range(400)
).encode()


@pytest.fixture
async def app(start):
    return await start(MERCURY_CONTEXT_TOKENS=32_000)


async def results(person, model, *calls, conversation="c"):
    model.script(list(calls), "ok")
    stream = await person.say("please", conversation)
    return [each["content"] for each in model.last_chat[-len(calls) :]], stream.of("final")[0].get(
        "files", []
    )


async def fetched(person, file):
    async with await person.request("GET", f"/files?id={file['id']}") as response:
        return await response.read() if response.status == 200 else response.status


async def test_a_long_file_is_kept_whole_and_later_turns_carry_only_its_outline(app, start, model):
    assert notices(await send(app.alice, {"manual.md": MANUAL}, "sum this up")) == []
    assert (20_000 < len(model.last_text) < 60_000, "7731529" in model.last_text) == (True, False)
    await app.alice.say("go on")
    later = model.last_chat[0]
    assert (len(later["content"]) < 2000, "- Part 390" in later["content"]) == (True, True)
    await app.stop()

    app = await start(MERCURY_CONTEXT_TOKENS=32_000)
    found = (await use(app.alice, model, "read_attachment", name="manual", query="codes for gates")).result
    assert (model.last_chat[0], found.count("[At offset"), "7731529" in found) == (later, 1, True)
    at = MANUAL.index(b"# Part 380")
    assert f"[At offset {at}]" in found
    for offset in (at, 2**18 - 100):
        page = (await use(app.alice, model, "read_attachment", name="manual.md", offset=offset)).result
        assert MANUAL[offset : offset + 15_000].decode() in page
    assert "no such file" in (await use(app.bob, model, "read_attachment", name="manual.md")).result
    await app.alice.say("/new")
    assert "no such file" in (await use(app.alice, model, "read_attachment", name="manual.md")).result


async def test_code_searches_a_long_file_for_a_small_model(start, model):
    alice = (await start(MERCURY_MODEL_SMALL="true", MERCURY_CONTEXT_TOKENS=8000)).alice
    assert "only its beginning and what matches" in notices(await send(alice, {"manual.md": MANUAL}, "hi"))[0]
    await alice.say("What is the gate code?")
    assert "7731529" in model.last_chat[-1]["content"]
    await alice.say("thanks")
    assert "7731529" not in model.last_text


async def test_a_sum_over_200_000_rows_is_exact_and_the_rows_stay_out_of_the_request(app, model):
    cents = [number * 7919 % 1_000_003 for number in range(200_000)]
    rows = "".join(f"r{at % 7},{each // 100}.{each % 100:02}\n" for at, each in enumerate(cents))
    model.script(Call("query_table", sql="SELECT count(*), sum(amount) FROM sales"), "ok")
    await send(app.alice, {"sales.csv": f"region,amount\n{rows}".encode()}, "total?")
    asked, *_, result = (each["content"] for each in model.last_chat)
    assert 'SQL table "sales", 200000 rows: "region" VARCHAR, "amount" DECIMAL' in asked
    assert (len(asked) < 600, "r1,79.19" in asked) == (True, True)
    assert result.endswith(f"\n200000 | {Decimal(sum(cents)) / 100:.2f}")


async def test_queries_join_files_do_arithmetic_and_explain_a_mistake(app, model):
    await send(app.alice, {"sales.csv": b"region,amount\nNorth,1"})
    await send(app.alice, {"sales.csv": SALES, "Our staff.csv": b"region,boss\nNorth,Kim\nSouth,Lee"})
    queries = (
        'SELECT boss, sum(amount) FROM sales JOIN "Our staff" USING (region) GROUP BY 1 ORDER BY 1;',
        "SELECT 0.1 + 0.2 AS x, DATE '2030-01-31' + 1, NULL",
        "PIVOT sales ON region USING sum(amount)",
        "SELECT cost FROM sales",
        "FROM range(1000)",
    )
    (joined, plain, pivot, wrong, long), _ = await results(
        app.alice, model, *(Call("query_table", sql=each) for each in queries)
    )
    assert joined.endswith("\nKim | 1200.75\nLee | 80.00")
    assert (plain.splitlines()[1], pivot) == ("0.3 | 2030-02-01 | NULL", "North | South\n1200.75 | 80.00")
    assert '"region" VARCHAR, "amount" DECIMAL' in wrong
    assert long.endswith("199\n[More rows follow. Aggregate them, or use LIMIT and OFFSET.]")


async def test_a_name_never_means_two_tables(app, model):
    for name in ("jan.xlsx", "feb.xlsx"):
        await send(
            app.alice, {name: await asyncio.to_thread(lambda: saved(workbook(Data=[["n"], [1]]).save))}
        )
    await send(app.alice, {"sales.csv": b"n\n1", "sales.tsv": b"n\n2"})
    calls = Call("query_table", sql="FROM Data"), Call("query_table", sql="FROM sales, sales_2")
    (by_sheet, both), _ = await results(app.alice, model, *calls)
    assert ("does not exist" in by_sheet, both[-5:]) == (True, "1 | 2")


async def test_a_query_cannot_read_write_connect_load_or_outlast_its_limits(
    app, model, tmp_path, monkeypatch
):
    await asyncio.to_thread((secret := tmp_path / "secret.csv").write_text, "a\nhunter2")
    connections = []
    async with await asyncio.start_server(lambda *each: connections.append(each), "127.0.0.1") as server:
        address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        queries = (
            "SELECT 6 * 7",
            f"SELECT * FROM '{secret}'",
            f"SELECT * FROM read_text('{tmp_path}/*')",
            f"SELECT * FROM read_csv('{address}/a.csv')",
            f"COPY (SELECT 1) TO '{tmp_path}/out.csv'",
            f"ATTACH '{tmp_path}/out.db'",
            f"INSTALL httpfs FROM '{address}'",
            "LOAD httpfs",
            f"SET enable_external_access = true; SELECT * FROM '{secret}'",
            "CREATE TABLE a AS SELECT 1",
            "SELECT list(repeat('x', 1000000) || range) FROM range(100000)",
        )
        (allowed, *refusals), _ = await results(
            app.alice, model, *(Call("query_table", sql=each) for each in queries)
        )
    assert [each for each in refusals if not each.startswith("Error:") or "hunter2" in each] == []
    assert allowed.endswith("42")
    assert ["too much time or memory" in each for each in refusals] == [False] * 9 + [True]
    assert (connections, await asyncio.to_thread(lambda: [*tmp_path.glob("out*")])) == ([], [])
    monkeypatch.setattr(querying, "QUERY_SECONDS", 1)
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
    assert "too much time or memory" in (await use(app.alice, model, "query_table", sql=endless)).result


async def test_charts_and_files_go_to_their_owner_and_a_formula_stays_text(app, model):
    await send(app.alice, {"sales.csv": SALES})
    table = 'name,note,cost\nZoë,=1+1,-5\n007,"@a, b",1.5'
    _, files = await results(
        app.alice,
        model,
        Call("make_chart", sql=BY_REGION, kind="pie", title="Sales in $ and $"),
        Call("send_file", name="../Größe.md", content="# Hi"),
        Call("send_file", name="a.csv", content=table),
        Call("send_file", name="a.xlsx", content=table),
        Call("send_file", name="totals.csv", sql=BY_REGION),
        Call("send_file", name="a.html", content="<script>"),
    )
    assert [(each["name"], each["type"]) for each in files[:3]] == [
        ("Sales in _ and _.png", "image/png"),
        ("Größe.md", "text/markdown"),
        ("a.csv", "text/csv"),
    ]
    chart, markdown, as_csv, book, totals = [await fetched(app.alice, each) for each in files]
    assert (await asyncio.to_thread(lambda: Image.open(io.BytesIO(chart)).size), markdown) == (
        (1200, 675),
        b"# Hi",
    )
    assert as_csv.decode("utf-8-sig").splitlines()[1:] == ["Zoë,'=1+1,-5", '007,"\'@a, b",1.5']
    assert totals.endswith(b"North,1200.75\r\nSouth,80.00\r\n")
    sheet = (await asyncio.to_thread(openpyxl.load_workbook, io.BytesIO(book))).active
    assert [*sheet.values][1:] == [("Zoë", "=1+1", -5), ("007", "@a, b", 1.5)]
    assert sheet["B2"].data_type == "s"
    assert (await app.alice.get("/conversation", id="c"))["messages"][-1]["files"] == files
    assert await fetched(app.bob, files[0]) == 404
    await app.alice.call("DELETE", "/conversation?id=c")
    assert await fetched(app.alice, files[0]) == 404


async def test_without_a_transcript_tools_work_within_the_turn(start, model):
    app = await start(MERCURY_RETENTION_DAYS=0, MERCURY_CONTEXT_TOKENS=32_000)
    model.script(Call("send_file", name="totals.csv", sql=BY_REGION), "ok")
    (file,) = (await send(app.alice, {"sales.csv": SALES})).of("final")[0]["files"]
    assert (b"1200.75" in await fetched(app.alice, file), await fetched(app.bob, file)) == (True, 404)


async def test_all_of_it_is_exported_and_imported(app, model, command):
    model.script(Call("send_file", name="a.txt", content="made"), "ok")
    await send(app.alice, {"sales.csv": SALES, "manual.md": MANUAL})
    exported = (await app.alice.get("/export")).json
    assert json.loads(exported.splitlines()[0])["attachments"][1]["wholeText"] == MANUAL.decode()
    await command("import", "--as", "static:bob", "-", stdin=exported.encode())
    (file,) = (await app.bob.get("/conversation", id="c"))["messages"][-1]["files"]
    calls = Call("query_table", sql=BY_REGION), Call("read_attachment", name="manual.md", query="gate")
    (total, found), _ = await results(app.bob, model, *calls)
    assert ("1200.75" in total, "7731529" in found, await fetched(app.bob, file)) == (True, True, b"made")


async def test_an_erased_fact_leaves_long_files_tables_and_made_files(app, model, home):
    await app.alice.say("remember: the gate code is 7731529", "facts")
    model.script(Call("send_file", name="a.txt", content="The gate code is 7731529."), "ok")
    table = b"what,gate code 7731529,cost\nThe gate code,7731529,1\nother,5,2"
    (file,) = (await send(app.alice, {"manual.md": MANUAL, "notes.csv": table})).of("final")[0]["files"]
    (fact,) = (await app.alice.get("/memory/list", section="facts"))["rows"]
    asked = await app.alice.say(f"/erase {fact['id']}", "facts")
    await confirm(app.alice, asked.of("pending")[0]["token"], "facts")
    assert await fetched(app.alice, file) == 404
    assert not await asyncio.to_thread(
        lambda: any(b"7731529" in f.read_bytes() for f in home.glob("mercury.db*"))
    )
    assert (await use(app.alice, model, "query_table", sql="SELECT sum(cost) FROM notes")).result.endswith(
        "3"
    )


async def test_what_is_held_at_once_is_bounded(start, monkeypatch):
    monkeypatch.setattr("mercury_bot.channels.http.file_uploads.MAX_HELD_BY_ONE", 1)
    alice = (await start(MERCURY_ATTACHMENT_MAX_MEGABYTES=1)).alice
    refused = await alice.call(
        "POST", "/turn/files", data=form(dict.fromkeys(("a.txt", "b.txt"), b"x" * 2**20))
    )
    assert (refused.status, "Too many files" in refused["error"]) == (429, True)
    assert (await send(alice, {"a.txt": b"x"})).final == "ok"
