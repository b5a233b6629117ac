import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

from tests.actions import link
from tests.fakes.identity import Signer, sign_in


async def id_token(session, issuer, subject, audience="mercury"):
    query = {"client_id": audience, "redirect_uri": "http://127.0.0.1/back"}
    login = URL(f"{issuer}/oauth2/authorize").with_query(**query, response_type="code", scope="openid")
    code = URL(await sign_in(session, login, sub=subject)).query["code"]
    form = {**query, "client_secret": "any", "grant_type": "authorization_code", "code": code}
    async with session.post(f"{issuer}/oauth2/token", data=form) as response:
        return (await response.json())["id_token"]


async def test_signing_in_at_a_real_provider_beside_static_tokens(start, session, issuer):
    app = await start(OIDC_ISSUER=issuer, OIDC_AUDIENCE="mercury")
    person = app.client(await id_token(session, issuer, "alice"))
    await app.alice.say("/name Ada")
    assert (await person.get("/me"))["name"] is None
    await link(app.alice, person)
    assert (await person.get("/accounts"))["accounts"][1] == {"id": "oidc:alice", "current": True}
    assert (
        await app.client(await id_token(session, issuer, "alice", "another-app")).get("/me")
    ).status == 401


async def test_oidc_alone_starts_the_surface(start, session, issuer):
    app = await start(AUTH_STATIC_TOKENS="", OIDC_ISSUER=f"{issuer}/", OIDC_AUDIENCE="mercury")
    assert (await app.client(await id_token(session, issuer, "u1")).say("hi")).final == "ok"


@pytest.fixture
async def signer():
    async with Signer().serving() as signer:
        yield signer


@pytest.fixture
async def status(start, signer):
    app = await start(OIDC_ISSUER=signer.url, OIDC_AUDIENCE="mercury")

    async def status(token):
        return (await app.client(token).get("/me")).status

    return status


async def test_a_flawed_token_is_refused_and_the_log_says_why(signer, status, caplog):
    assert await status(signer.token()) == 200
    for flaw, reason in [
        ({"exp": 1}, "has expired"),
        ({"exp": None}, '"exp"'),
        ({"exp": "soon"}, "(exp)"),
        ({"nbf": 4_000_000_000}, "not yet valid"),
        ({"aud": "other"}, 'audience is not "mercury"'),
        ({"aud": None}, '"aud"'),
        ({"iss": "http://127.0.0.1/elsewhere"}, "'http://127.0.0.1/elsewhere', is not configured"),
        ({"sub": None}, '"sub"'),
        ({"sub": ""}, '"sub"'),
        ({"sub": 7}, "Subject must be a string"),
        ({"sub": "a\x00"}, '"sub"'),
        ({"algorithm": "none"}, "not signed with RSA"),
        ({"algorithm": "HS256", "key": "x" * 64}, "not signed with RSA"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, "no key of the issuer signed it"),
    ]:
        caplog.clear()
        assert await status(token := signer.token(**flaw)) == 401, flaw
        assert reason in caplog.text
        assert not any(part in caplog.text for part in token.split(".") if part)


async def test_a_clock_slightly_ahead_is_forgiven_but_expiry_is_not(signer, status):
    now = time.time()
    assert (
        await status(signer.token(nbf=now + 20, iat=now + 20)),
        await status(signer.token(exp=now - 1)),
    ) == (200, 401)


async def test_rubbish_is_refused(status):
    assert [await status(token) for token in ("a.b.c", "e30.e30.", "W10.W10.W10", "..")] == [401] * 4


async def test_keys_rotate_and_forgeries_do_not_flood_the_issuer_or_the_log(signer, status, caplog):
    old = signer.token()
    assert (await status(old), await status(old), signer.fetches) == (200, 200, 1)
    signer.rotate("second")
    assert (await status(signer.token()), await status(old)) == (200, 401)
    for _ in range(30):
        await status(old)
    assert (signer.fetches, await status(signer.token())) == (10, 200)
    assert caplog.text.count("was refused") == 20


async def test_an_unreachable_issuer_gives_401(signer, status):
    await signer.server.close()
    assert await status(signer.token()) == 401


async def test_two_issuers_with_one_subject_are_two_people(start, session, home, signer, issuer):
    (home / "mercury.toml").write_text(
        f'[[auth.more_issuers]]\nname = "oidc-b"\nissuer = "{signer.url}"\naudience = "mercury"'
    )
    app = await start(OIDC_ISSUER=issuer, OIDC_AUDIENCE="mercury")
    tokens = await id_token(session, issuer, "u1"), signer.token()
    assert [(await app.client(token).get("/accounts"))["accounts"][0]["id"] for token in tokens] == [
        "oidc:u1",
        "oidc-b:u1",
    ]
