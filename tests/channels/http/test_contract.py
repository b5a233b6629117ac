import sys

import pytest

from tests.actions import stage, write

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,ignored_auth,unsupported_method"
)
# Its command, with fewer collections of garbage.
SCHEMATHESIS = """
import atexit, gc
gc.set_threshold(200_000)
atexit.register(gc.freeze)
from schemathesis.cli import schemathesis
schemathesis()
"""


@pytest.mark.timeout(300)
async def test_schemathesis_finds_no_5xx_and_no_departure_from_the_document(start, model, command, home):
    app = await start(HTTP_SURFACE_PUBLIC_URL="https://mercury.example", TURN_PER_MINUTE=10_000)
    (home / "vault/curated/handbook.md").write_text("holiday")
    await write(app.alice, model, "n.md", "text", "first")
    await stage(app.alice, model, "web_fetch", "first", url="http://127.0.0.1/")
    command.program = [sys.executable, "-c", SCHEMATHESIS]
    ran = await command(
        *(
            "run",
            f"{app.url}/openapi.yaml",
            "--header",
            "Authorization: Bearer alice-token",
            "--checks",
            CHECKS,
        ),
        *("--seed", "1", "--max-examples", "10", "--generation-database", "none", "--no-color"),
    )
    assert ran.status == 0, ran.out + ran.err
