"""What a person does to let another program in."""


async def api_token(person, scope="read", name="My editor"):
    return (await person.call("POST", "/api-tokens", {"name": name, "scope": scope}))["token"]
