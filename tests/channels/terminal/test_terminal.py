import io
import signal

import pytest
from mercury_bot.channels.terminal.views import MarkdownView
from rich.console import Console

from mercury_bot.i18n import Catalog
from tests.fakes.steps import Call, Fail, Gate, Think


@pytest.fixture(autouse=True)
def _migrated(give_a_database, environ):
    give_a_database(environ)


async def test_run_prints_the_answer_alone_and_speaks_as_the_first_token(command, model, app):
    model.script([Think("hm"), Call("set_preferred_name", name="Ada")], "Hello \x1b]0;title\x07**Ada**")
    ran = await command("run", "Call me Ada")
    assert (ran.status, ran.out, ran.err) == (0, "Hello ]0;title**Ada**\n", "✓ Saving your name: Ada\n")
    assert (await app.alice.get("/me"))["name"] == "Ada"


async def test_run_as_someone_else_from_standard_input(command, model, app):
    await app.bob.say("/name Bea")
    ran = await command("run", "--as", "static:bob", "-c", "notes", "-", stdin="\ufeffcafé".encode())
    assert ran.out == "ok\n"
    assert "Bea" in model.last_system
    assert model.last_chat[0]["content"].endswith("]\ncafé")
    assert (await app.bob.get("/conversations"))["conversations"] == []


async def test_run_fails_in_the_terminals_language(command, model):
    model.script(Fail(401))
    command.environ["LANG"] = "it_IT.UTF-8"
    ran = await command("run", "ciao")
    assert (ran.status, ran.out) == (1, "")
    assert "ha rifiutato la chiave API" in ran.err


@pytest.mark.parametrize(("argv", "cause"), [([" "], "empty"), (["--as", "alice", "hi"], "PROVIDER:ID")])
async def test_run_refuses_bad_arguments(command, argv, cause):
    ran = await command("run", *argv)
    assert ran.status == 2
    assert cause in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_the_answer(command, model, number):
    model.script(gate := Gate())
    process = await command.spawn("run", "hi")
    await gate.reached.wait()
    process.send_signal(number)
    _, err = await process.communicate()
    assert (process.returncode, err) == (128 + number, b"")


async def test_chat_goes_on_where_it_left_off(command, model):
    model.script("Noted")
    ran = await command("chat", stdin=b"my dog is Biscuit\n\n\xff\n/name Ada\n/quit\nunread\n")
    assert ran.out == "Noted\nI will call you Ada.\n"
    assert "not valid text" in ran.err
    await command("chat", stdin=b"and?")
    assert "Biscuit" in model.last_text


def test_markdown_comes_out_the_same_however_it_streams():
    text = "# Plan\n\nUse **List<int>**\nhere.\n\n```py\na = 1\n\nb = 2\n```\n"
    text += "\n1. x\n\n2. y\n\n| a |\n|---|\n| 1 |\n"

    def rendered(chunks):
        console = Console(file=io.StringIO(), width=40)
        with MarkdownView(console, Catalog("en")) as view:
            for chunk in chunks:
                view.write(chunk)
        return [line.strip() for line in console.file.getvalue().splitlines() if line.strip()]

    assert rendered(text) == rendered([text])
    assert rendered(text)[:6] == ["Plan", "Use List<int> here.", "a = 1", "b = 2", "1 x", "2 y"]


def test_a_block_taller_than_the_screen_shows_its_end_while_it_streams():
    console = Console(file=io.StringIO(), width=40, height=10)
    with MarkdownView(console, Catalog("en")) as view:
        view.write("```\n" + "".join(f"line{number}\n" for number in range(80)))
        console.print(view.unsettled())
        assert console.file.getvalue().split() == [f"line{number}" for number in range(73, 80)]


async def test_an_action_is_confirmed_from_a_later_run(command, model):
    model.script(Call("write_file", path="personal/notes/AGENTS.md", content="Be brief"))
    staged = await command("run", "make it a rule")
    assert (staged.out, "Be brief" in staged.err) == ("This needs your confirmation.\n", True)
    token = staged.err.split()[-1]
    assert (await command("run", token)).out == "Saved personal/notes/AGENTS.md.\n"
    assert (await command("run", token)).status == 1
