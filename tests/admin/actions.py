"""Things that an admin does."""


async def invite(admin, **fields):
    """Returns the new person's account, and a client that has used their link."""
    made = await admin.call("POST", "/admin/invites", fields)
    assert made.status == 200, made.json
    return made["account"], type(admin)(admin.session, admin.url, (await redeem(admin, made["url"]))["token"])


async def redeem(anyone, url):
    return await anyone.call("POST", "/sign-in", {"code": url.partition("#code=")[2]})


async def change(admin, account, **fields):
    return await admin.call("PATCH", "/admin/people", fields, params={"account": account})


async def listed(admin, account):
    return next(each for each in (await admin.get("/admin/people"))["people"] if account in each["accounts"])


async def roles_of(person):
    return (await person.get("/accounts"))["roles"]


async def set_budget(admin, tokens, **whose):
    reply = await admin.call("PATCH", "/admin/budgets", {"tokens": tokens}, params=whose)
    assert reply.status == 200, reply.json


async def usage(admin, by, *fields):
    rows = (await admin.get("/admin/usage", by=by))["rows"]
    return {row[by]: tuple(row[field] for field in fields) for row in rows}


async def audit(admin, **params):
    """The entries, oldest first."""
    entries = (await admin.get("/admin/audit", **params))["entries"]
    return [(each["actor"], each["action"], each["subject"], each["detail"]) for each in reversed(entries)]
