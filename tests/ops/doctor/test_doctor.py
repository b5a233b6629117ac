import asyncio
import sqlite3
from contextlib import closing

import pytest

from mercury_bot.ops.doctor.runner import run_checks
from mercury_bot.settings import Settings, config
from tests.actions import another_try
from tests.fakes.embeddings import embeddings_server
from tests.fakes.steps import Call, Fail, Gate, Think
from tests.ops.backup.conftest import STORED, unpack
from tests.plugins.mcp.test_mcp import running, unruly
from tests.servers.postgres import on_postgres


@pytest.fixture
def doctor(environ, model):
    async def doctor(seconds=30, **overrides):
        """The lines of its report."""
        section = await asyncio.to_thread(config.load, environ | overrides)
        found = run_checks(section, section.read(Settings), seconds)
        return [f"{each.level} {subject}: {each.text} {each.fix}" async for subject, each in found]

    return doctor


def says(report, start, *words):
    assert any(line.startswith(start) and all(each in line for each in words) for line in report), report


def failures(report):
    return [line.split()[1].rstrip(":") for line in report if line.startswith("fail")]


def contents(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


async def test_the_command_fails_without_showing_a_secret_and_creates_nothing(command, model, home):
    command.environ |= {"OLLAMA_API_KEY": "a-secret-key", "MERCURY_HOME": str(home / "new")}
    model.script(Fail(401, "a-secret-key is wrong"))
    ran = await command("doctor")
    assert (ran.status, ran.err, list(home.iterdir())) == (1, "", [])
    assert all(
        words in ran.out for words in ("[secret] is wrong", "Check OLLAMA_API_KEY.", "Failures: 1.")
    ), ran
    assert "a-secret-key" not in ran.out


async def test_the_database_is_read_whether_or_not_a_server_has_it(doctor, start, home):
    app = await start()
    report = await doctor(HTTP_SURFACE_PORT=app.url.rpartition(":")[2])
    says(report, "ok port", "is running")
    says(report, "ok database", "up to date")
    assert (failures(report), (await app.alice.say("hi")).final) == ([], "ok")
    await app.stop()
    before = contents(home)
    says(await doctor(MERCURY_SECRET_KEY=""), "warn database", "secret.key is missing")
    assert contents(home) == before
    with closing(sqlite3.connect(home / "mercury.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    says(await doctor(), "fail database", "newer Mercury")
    with (home / "mercury.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    says(await doctor(), "fail database", "mercury restore")


@on_postgres
async def test_postgresql_is_not_migrated_and_its_faults_are_told_apart(
    doctor, postgres, database_url, model, home
):
    report = await doctor()
    says(report, "ok database", "up to date")
    assert failures(report) == []
    with postgres.new_database(is_migrated=False) as empty:
        for _ in range(2):
            says(await doctor(DATABASE_URL=empty), "ok database", "will be set up")
        unpack(STORED / "schema-8", used := home / "used")
        says(await doctor(DATABASE_URL=empty, MERCURY_HOME=str(used)), "fail database", "mercury move")
    postgres.execute("CREATE ROLE doctors_guest LOGIN")
    as_guest = database_url.replace("mercury@", "doctors_guest@")
    says(await doctor(DATABASE_URL=as_guest), "fail database", "owner")
    report = await doctor(
        DATABASE_URL=postgres.url("absent"),
        MERCURY_SECRET_KEY="",
        MERCURY_EMBEDDING_MODEL="/absent",
        CHROMA_URL=model.url,
    )
    says(report, "fail database", '"absent" does not exist')
    says(report, "fail database", "MERCURY_SECRET_KEY")
    says(report, "fail vectors", "not Chroma's")


async def test_models_and_settings(doctor, model, home):
    home.chmod(0o755)
    (home / "mercury.toml").write_text("[plugins.wbe]")
    (home / "mercury.toml").chmod(0o644)
    async with embeddings_server(8) as embedder:
        served = {"MERCURY_EMBEDDING_MODEL": "openai:e", "MERCURY_EMBEDDING_URL": embedder.url}
        report = await doctor(
            **served,
            MERCURY_CONSOLE_MODEL="ollama:absent",
            MERCURY_ADVISOR_MODEL="local:/absent",
            MERCURY_TRANSCRIBER="openai:whisper",
            HTTP_SURFACE_PORT=model.url.rpartition(":")[2],
            AUTH_STATIC_TOKENS="",
        )
        says(report, "ok embedder", "8 numbers")
        says(report, "warn config", "chmod 600")
        says(report, "fail plugins", 'Did you mean "web"?')
        says(report, "fail console", "ollama pull absent")
        says(report, "fail transcriber", "status 404")
        assert failures(report) == ["plugins", "port", "console", "advisor", "transcriber", "channels"]
        embedder.status = 401
        says(await doctor(**served), "fail embedder", "401")
    model.script(Gate())
    says(await doctor(0.1), "fail model", "No answer within 0.1 s")


@pytest.mark.parametrize(
    "name",
    [
        "openai:gpt-6.2-sol",
        "anthropic:fake",
        "openai:deepseek-v4",
        "openai:google/gemini-3-pro",
        "ollama:fake",
    ],
)
async def test_a_model_makes_a_tool_round_trip_and_no_tool_runs(doctor, model, home, name):
    model.script([Think("plan"), Call("set_preferred_name", name="Ada")], "OK")
    report = await doctor(MERCURY_MODEL=name)
    says(report, "ok model", "calls a tool")
    assert (failures(report), "The call worked" in model.last_text, contents(home)) == ([], True, {})


@pytest.mark.parametrize(
    ("breaks_on", "refusal"),
    [
        ("'tools'", Fail(400, "Something is wrong")),
        ("'tools'", Fail(500, "Internal error")),
        ("'tools'", Fail(400, "This model does not support tools")),
        ("'tool_call_id'", Fail(400, "Unknown role")),
    ],
)
async def test_a_server_that_breaks_only_with_tools_fails(doctor, model, breaks_on, refusal):
    model.refuses = lambda _, body: breaks_on in str(body) and refusal
    says(
        await doctor(MERCURY_MODEL="openai:fake"),
        "fail model",
        "answers, but",
        refusal.message.removeprefix("This "),
        "MERCURY_MODEL_TOOLS=false",
    )
    assert failures(await doctor(MERCURY_MODEL="openai:fake", MERCURY_MODEL_TOOLS="false")) == []


async def test_the_tools_are_those_of_a_turn_and_each_one_left_out_is_named(doctor, start, model, home):
    def offered():
        return {each["function"]["name"] for each in model.last["tools"]}

    servers = unruly("kit", flag="--malformed") + "[plugins.mcp.absent]\ncommand = './no-such-program'\n"
    (home / "mercury.toml").write_text(servers)
    model.refuses = lambda _, body: "kit__odd" in str(body) and Fail(400, "Invalid schema for function")
    before, report = contents(home), await doctor()
    says(report, "warn plugins", "tool scalar of the MCP server kit is left out", "not an object")
    says(report, "warn plugins", "tool invalid of", "unknown type 'text'")
    says(report, "fail plugins", "absent cannot be reached")
    says(report, "warn model", "kit__odd is left out")
    says(report, "warn model", "did not call the tool")
    assert (contents(home), running()) == (before, [])
    tried = offered()
    await (await start()).alice.say("hi")
    assert {"kit__mail", "recall"} <= offered() <= tried


async def test_a_silent_mcp_server_does_not_fail_the_model(doctor, home, tmp_path, loop_clock):
    heard = tmp_path / "heard"
    (home / "mercury.toml").write_text(f"[plugins.mcp.silent]\ncommand = 'sed'\nargs = ['-n', 'w {heard}']\n")
    examining = asyncio.create_task(doctor(20))
    while not heard.exists():
        await another_try()
    loop_clock.skip(20)
    report = await examining
    says(report, "fail plugins", "No answer within 20 s")
    says(report, "warn model", "answers")


async def test_each_channels_credentials_and_scopes(open_fake, doctor, issuer, environ):
    slack, telegram, discord = [await open_fake(name) for name in ("slack", "telegram", "discord")]
    environ |= {"OIDC_ISSUER": issuer, "OIDC_AUDIENCE": "mercury"}
    discord.application["flags"] = 1 << 19
    report = await doctor(DISCORD_MESSAGE_CONTENT="true")
    assert failures(report) == []
    says(report, "ok slack", "every scope")
    says(report, "ok http", "signing keys")
    says(report, "warn telegram", "/setprivacy")

    slack.scopes -= {"files:write"}
    telegram.webhook = {"url": "https://other.example/its-secret"}
    discord.application = {"flags": 0, "interactions_endpoint_url": "https://other.example/"}
    report = await doctor(
        SLACK_AGENT="true",
        DISCORD_MESSAGE_CONTENT="true",
        DISCORD_ALLOWED_GUILDS="50,77",
        OIDC_ISSUER=f"{issuer}/realm",
    )
    says(report, "warn slack", "assistant:write, files:write")
    says(report, "warn telegram", "to other.example,")
    for words in ("Message Content Intent", "Interactions Endpoint", "server 77"):
        says(report, "fail discord", words)
    assert failures(report) == ["discord", "discord", "discord", "http"]

    slack.scopes -= {"chat:write"}
    telegram.webhook = {"url": "https://m.example/telegram/webhook", "pending_update_count": 3}
    telegram.webhook["last_error_message"] = "Connection refused"
    report = await doctor(
        TELEGRAM_WEBHOOK="true", HTTP_SURFACE_PUBLIC_URL="https://m.example/", DISCORD_BOT_TOKEN="wrong"
    )
    says(report, "fail slack", "chat:write")
    says(report, "fail telegram", "3 updates: Connection refused")
    says(report, "fail discord", "Check DISCORD_BOT_TOKEN")

    report = await doctor(SLACK_BOT_TOKEN=environ["SLACK_APP_TOKEN"], TELEGRAM_BOT_TOKEN="1:wrong")
    says(report, "fail slack", "xoxb-")
    says(report, "fail telegram", "Check TELEGRAM_BOT_TOKEN")
    says(await doctor(SLACK_APP_TOKEN="xapp-wrong"), "fail slack", "refused a token")
    assert (telegram.calls["poll"], bool(telegram.webhook), slack.socket, discord.socket) == (
        0,
        True,
        None,
        None,
    )
