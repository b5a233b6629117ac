import re


async def test_a_browser_keeps_only_files_of_the_version_that_it_asked_for(app, session):
    async def get(path):
        async with session.get(f"{app.url}/{path}") as response:
            return response.headers["Cache-Control"], await response.text()

    caching, page = await get("")
    assert caching == "no-cache"
    caching, script = await get(re.search(r'src="(app/@\w+/main.js)"', page)[1])
    assert "immutable" in caching
    for path in ("app/main.js", "app/@another/main.js"):
        assert await get(path) == ("no-cache", script)
