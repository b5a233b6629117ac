"""Things that an operator and a reader do with knowledge."""

import asyncio

from mercury_bot.knowledge.management import Management
from mercury_bot.knowledge.schedule import start_due_work

HANDBOOK = {
    "people/leave.md": "# Leave\n\n## Vacation\n\nEveryone gets 27 days of vacation a year.\n\n"
    "## Illness\n\nBring a doctor's note after the third day.\n",
    "expenses.txt": "Keep every receipt. Taxis are refunded up to 40 euros.",
    "office/wifi.md": "# Wireless network\n\nThe guest network is called Harbour.",
}


def write_files(folder, files):
    for path, content in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


async def add(app, address, name="handbook", role=None):
    """Does what `mercury knowledge add` does, in the server's own process."""
    await Management(app.mercury.knowledge).add(str(address), name, role)
    await settle(app)


async def sync(app, name="handbook"):
    base = app.mercury.knowledge
    report = await base.sync(await Management(base).named(name))
    await settle(app)
    return report


async def settle(app):
    base = app.mercury.knowledge
    await start_due_work(base)
    while base.tasks:
        await asyncio.wait(list(base.tasks.values()))
        await start_due_work(base)


async def search(person, words, **options):
    return (await person.get("/knowledge/search", q=words, **options))["results"]


async def paths(person, words, **options):
    return [each["path"] for each in await search(person, words, **options)]


async def source(person, name="handbook"):
    return next(
        (each for each in (await person.get("/knowledge/sources"))["sources"] if each["name"] == name), None
    )


async def listed(person, name="handbook", **options):
    documents = (await person.get("/knowledge/documents", source=name, **options))["documents"]
    return {each["path"]: each["problem"] for each in documents}
