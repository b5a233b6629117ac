"""The package as a user installs it, away from the checkout. Only its dependencies are borrowed."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.fakes.steps import Call

ROOT = Path(__file__).parents[2]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*argv, cwd=None):
    subprocess.run([str(part) for part in argv], cwd=cwd, check=True)


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    source, target = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "node_modules"),
    )
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        shutil.copy(ROOT / ".gitignore", source)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for argv in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
            run("git", *argv, cwd=source)
        requirement = f"git+{source.as_uri()}"
    venv.create(target, symlinks=True)
    (packages,) = target.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(
        target / "bin/python",
        "-m",
        "pip",
        "install",
        *OFFLINE,
        "--ignore-installed",
        requirement,
        cwd=tmp_path,
    )
    shutil.rmtree(source)
    assert [path.name for path in packages.iterdir() if not path.suffix] == ["mercury_bot"]
    return target / "bin/mercury"


@pytest.mark.timeout(180)
async def test_it_serves_a_turn_in_italian(installed, command, model):
    command.program = [str(installed)]
    del command.environ["AUTH_STATIC_TOKENS"]
    token = (await command("init")).out.split()[-1]
    model.script(Call("set_preferred_name", name="Ada"), "Ciao Ada")
    async with command.serving(token=token) as (_, owner):
        stream = await owner.say("Chiamami Ada", headers={"Accept-Language": "it-IT"})
        assert (await owner.get("/openapi.yaml")).status == 200
        for path in ("/", "/app/chat/page.js", "/app/styles/base.css", "/memory/graph.html"):
            assert (await owner.get(path)).status == 200
        await owner.say("ricorda: vivo a Roma")
        assert (await owner.call("POST", "/memory/facts", {"text": "vivo a Milano"})).status == 409
    assert stream.response.headers["Content-Language"] == "it"
    assert (stream.of("tool")[0]["label"], stream.final) == ("Salvo il tuo nome", "Ciao Ada")
    assert "Answer in Italian" in model.last_system
