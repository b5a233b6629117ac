import pytest

SHAPE = 'the body must be {"timeZone": "<IANA name>"}'
NOTHING = {"ok": True, "name": None, "language": None, "timeZone": None}


async def test_nothing_is_known_until_the_person_says(alice):
    hints = {"Accept-Language": "it", "X-Time-Zone": "Europe/Rome"}
    assert (await alice.call("GET", "/me", headers=hints)).json == NOTHING


async def test_settings_are_saved_per_person_and_outlast_a_restart(start):
    saved = await (await start()).alice.call("PATCH", "/me", {"timeZone": "europe/rome", "language": "IT-it"})
    assert saved.json == {"ok": True, "language": "it", "timeZone": "Europe/Rome"}
    again = await start()
    assert (await again.alice.get("/me")).json == NOTHING | saved.json
    assert (await again.bob.get("/me")).json == NOTHING


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({}, SHAPE),
        ([], SHAPE),
        ({"timeZone": 2}, SHAPE),
        ({"timeZone": None}, SHAPE),
        ({"name": "Ada", "timeZone": "Mars/Olympus"}, "“Mars/Olympus” is not a time zone"),
        ({"timeZone": "UTC+2"}, "“UTC+2” is not a time zone"),
        ({"timeZone": "Europe"}, "“Europe” is not a time zone"),
        ({"language": "xx"}, "“xx” is not a language"),
        ({"language": "../en"}, "“../en” is not a language"),
        ({"name": ["Ada"]}, "name must be a string"),
        ({"name": "x" * 101}, "cannot be a name"),
        ({"name": "\u200b"}, "cannot be a name"),
        ({"name": "a\x1b[2J"}, "cannot be a name"),
        ({"name": "a\udc00"}, "name holds a lone surrogate"),
    ],
)
async def test_a_bad_value_is_quoted_and_nothing_is_saved(alice, body, error):
    status, message = (await alice.call("PATCH", "/me", body)).refusal
    assert status == 400
    assert error in message
    assert (await alice.get("/me")).json == NOTHING
