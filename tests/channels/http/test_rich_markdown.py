import json

import pytest


async def blocks(person, text, **options):
    return (await person.call("POST", "/markdown", {"texts": [text], **options}))["documents"][0]["blocks"]


@pytest.mark.parametrize(
    ("text", "children"),
    [
        ("2*3*4 and width*height*depth", ["2*3*4 and width*height*depth"]),
        ("*un*believable", [{"tag": "em", "children": ["un"]}, "believable"]),
        ("$x^2$ and [a][1]", ["$x^2$ and [a][1]"]),
    ],
)
async def test_without_rich_there_is_no_maths_and_an_asterisk_between_operands_stays(alice, text, children):
    assert await blocks(alice, text) == [{"tag": "p", "children": children}]


async def test_reference_links_cannot_multiply_a_long_address(alice):
    text = "[a] " * 2000 + "\n\n[a]: https://example.com/" + "x" * 10_000
    assert len(json.dumps(await blocks(alice, text, rich=True))) < 1_500_000
