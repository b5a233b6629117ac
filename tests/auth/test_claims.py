"""Required claims, the claim that names an account, and issuers that would sign in anyone."""

import asyncio
import json

import pytest
from mercury_bot.channels.http import doctor_checks
from yarl import URL

from mercury_bot.auth.claims import TokenRefused, account_of, matches_issuer, open_issuer_warnings, scopes_for
from mercury_bot.people.admission import StaticDirectory
from mercury_bot.plugins import Plugin
from mercury_bot.settings import Settings, config
from mercury_bot.settings.schema import Issuer
from tests.actions import set_disabled
from tests.fakes.identity import PERSONAL_TENANT, Entra, Signer, sign_in

OURS, THEIRS = "aaaabbbb-0000-cccc-1111-dddd2222eeee", "bbbbcccc-1111-dddd-2222-eeee3333ffff"
GOOGLE, MICROSOFT = "https://accounts.google.com", "https://login.microsoftonline.com"


def issuer_with(**settings):
    return Issuer(name="oidc", issuer="https://login.example", audience="mercury", **settings)


@pytest.fixture
async def entra():
    async with Entra().serving() as entra:
        yield entra


async def in_a_browser(app, issuer="oidc", **user):
    visitor, back = app.client(None), {"issuer": issuer, "redirectUri": f"{app.url}/"}
    begun = await visitor.call("POST", "/sign-in/oidc", back)
    code = URL(await sign_in(app.session, begun["url"], **user)).query["code"]
    proof = back | {"code": code, "verifier": begun["verifier"]}
    return await visitor.call("POST", "/sign-in/oidc/token", proof)


async def status(app, token):
    return (await app.client(token).get("/me")).status


@pytest.mark.parametrize(
    ("required", "accepted", "refused"),
    [
        ("a.example", ["a.example", ["b", "a.example"]], [None, "", "xa.example", "a", [], {"a.example": 1}]),
        (["staff", "ops"], ["ops", ["guests", "staff"]], ["staff ops", ["guests"], [["ops"]]]),
        (True, [True, "true"], [False, "false", 1, None]),
        (False, [False], [True, 0, None, ""]),
        (7, [7, "7"], [70, "07"]),
    ],
)
def test_a_claim_is_a_string_a_boolean_or_a_list(required, accepted, refused):
    issuer = issuer_with(required_claims={"it": required, "other": "x"})
    for value in accepted:
        assert account_of({"sub": "u1", "it": value, "other": "x"}, issuer) == "oidc:u1"
        with pytest.raises(TokenRefused, match='"other"'):
            account_of({"sub": "u1", "it": value}, issuer)
    for value in refused:
        with pytest.raises(TokenRefused, match='"it"'):
            account_of({"sub": "u1", "it": value, "other": "x"}, issuer)


def test_an_address_names_an_account_only_once_verified():
    issuer, claims = issuer_with(account_claim="email"), {"sub": "u1", "email": "ann@a.example"}
    assert account_of(claims | {"email_verified": True}, issuer) == "oidc:ann@a.example"
    for unverified in (claims, claims | {"email_verified": False}):
        with pytest.raises(TokenRefused, match="not verified"):
            account_of(unverified, issuer)


@pytest.mark.parametrize(
    ("settings", "scopes"),
    [
        ({}, "openid"),
        ({"account_claim": "oid", "required_claims": {"tid": OURS}}, "openid profile"),
        ({"required_claims": {"hd": "a.example", "groups": "staff"}}, "openid email"),
        ({"account_claim": "oid", "scopes": "groups, api://m/read openid"}, "openid groups api://m/read"),
        ({"scopes": ["openid profile"]}, "openid profile"),
    ],
)
def test_the_scopes_follow_the_claims_unless_they_are_set(settings, scopes):
    assert scopes_for(issuer_with(**settings)) == scopes.split()


def test_only_google_may_leave_out_its_scheme():
    assert matches_issuer({"iss": "accounts.google.com"}, GOOGLE)
    assert not matches_issuer({"iss": "login.example"}, "https://login.example")


@pytest.mark.parametrize(
    ("issuer", "required", "is_open"),
    [
        (GOOGLE, {}, True),
        ("https://Accounts.Google.com/", {"email_verified": True}, True),
        (GOOGLE, {"email_verified": True, "hd": "a.example"}, False),
        (f"{MICROSOFT}/common/v2.0", {}, True),
        (f"{MICROSOFT}/organizations/v2.0/", {}, True),
        (f"{MICROSOFT}/consumers/v2.0", {"tid": PERSONAL_TENANT}, True),
        (f"{MICROSOFT}/{PERSONAL_TENANT}/v2.0", {}, True),
        (f"{MICROSOFT}/common/v2.0", {"tid": [OURS, PERSONAL_TENANT]}, True),
        (f"{MICROSOFT}/common/v2.0", {"tid": [OURS, THEIRS]}, False),
        (f"{MICROSOFT}/{OURS}/v2.0", {}, False),
        ("https://appleid.apple.com", {}, True),
        ("https://gitlab.com", {}, True),
        ("https://our-gitlab.com", {}, False),
    ],
)
def test_which_issuers_admit_any_stranger(home, issuer, required, is_open):
    environ = {"MERCURY_HOME": str(home), "OIDC_ISSUER": issuer, "OIDC_AUDIENCE": "mercury"}
    environ |= {"OIDC_REQUIRED_CLAIMS": json.dumps(required), "OIDC_PRIVATE": "true"}

    def warns(has_directory, unknown):
        settings = config.load(environ | {"MERCURY_ACCESS_UNKNOWN": unknown}).read(Settings)
        return any(open_issuer_warnings(settings, has_directory))

    assert [warns(False, "deny"), warns(True, "allow"), warns(True, "deny")] == [is_open, is_open, False]


def test_an_unknown_issuer_is_warned_of_until_it_is_restricted_or_called_private(home):
    (home / "mercury.toml").write_text(
        "".join(
            f'[[auth.more_issuers]]\nname = "oidc-{name}"\nissuer = "https://{name}.example"\n'
            f'audience = "mercury"\n{more}\n'
            for name, more in {"a": "", "b": "private = true", "c": "required_claims.groups = 'x'"}.items()
        )
    )
    environ = {"MERCURY_HOME": str(home), "OIDC_ISSUER": "https://login.example", "OIDC_AUDIENCE": "mercury"}
    first, second = (fix for _, fix in open_issuer_warnings(config.load(environ).read(Settings), False))
    assert first.endswith("set OIDC_PRIVATE to true.")
    assert second.endswith("set private of oidc-a to true.")


async def test_doctor_and_the_start_up_log_warn_of_an_open_issuer(start, environ, entra, caplog):
    environ |= {"OIDC_ISSUER": f"{entra.url}/common/v2.0", "OIDC_AUDIENCE": "mercury"}

    async def doctor(**more):
        root = await asyncio.to_thread(config.load, environ | more)
        findings = doctor_checks(root.child("channels").child("http"), root.read(Settings))
        return [each.level async for each in findings if "Anyone with" in each.text or each.level == "fail"]

    assert await doctor() == ["warn"]
    assert await doctor(DIRECTORY_STATIC_PEOPLE="[]") == []
    assert await doctor(OIDC_REQUIRED_CLAIMS=json.dumps({"tid": OURS})) == []
    await start([Plugin("staff", directory=StaticDirectory([]))])
    assert "Anyone with" not in caplog.text
    await start()
    assert ("Anyone with" in caplog.text, "OIDC_REQUIRED_CLAIMS" in caplog.text) == (True, True)


async def test_bearer_tokens_and_browsers_need_the_claim_alike(start, environ, caplog):
    async with Signer().serving() as google:
        environ |= {"OIDC_ISSUER": google.url, "OIDC_AUDIENCE": "mercury"}
        earlier = await in_a_browser(await start(), sub="stranger")
        app = await start(OIDC_REQUIRED_CLAIMS='{"hd": "a.example"}')
        assert (await in_a_browser(app, sub="ann", hd="a.example"))["account"] == "oidc:ann"
        assert await status(app, google.token(hd="a.example")) == 200
        for claims, reason in [({}, "lacks the required"), ({"hd": "b.example"}, "has none of the required")]:
            caplog.clear()
            assert (await in_a_browser(app, sub="eve", **claims)).status == 400
            assert await status(app, google.token(sub="eve", email_verified=True, **claims)) == 401
            assert caplog.text.count(f"oidc:eve {reason}") == 2
    assert await app.mercury.people.find("oidc:eve") is None
    # A browser that signed in before the claim was required lasts until the operator acts.
    assert await status(app, earlier["token"]) == 200
    await set_disabled(app, "oidc:stranger", True)
    assert await status(app, earlier["token"]) == 403


async def test_oid_is_one_account_for_the_web_app_and_the_api(start, entra):
    app = await start(
        OIDC_ISSUER=f"{entra.url}/{OURS}/v2.0",
        OIDC_AUDIENCE="api",
        OIDC_CLIENT_ID="web",
        OIDC_ACCOUNT_CLAIM="oid",
    )
    assert (await in_a_browser(app, tid=OURS, oid="ann"))["account"] == "oidc:ann"
    api = app.client(entra.id_token("api", ["profile"], OURS, "ann"))
    assert (await api.get("/accounts"))["accounts"] == [{"id": "oidc:ann", "current": True}]
    assert await status(app, entra.id_token("api", [], OURS, "ann")) == 401


async def test_an_endpoint_for_many_tenants_keeps_them_apart(start, home, entra, caplog):
    (home / "mercury.toml").write_text(f"""
        [[auth.more_issuers]]
        name = "oidc-personal"
        issuer = "{entra.url}/consumers/v2.0"
        audience = "mercury"
        [[auth.more_issuers]]
        name = "oidc-work"
        issuer = "{entra.url}/organizations/v2.0"
        audience = "mercury"
        account_claim = "oid"
        required_claims.tid = ["{OURS}"]
    """)
    app, ours = await start(), entra.id_token("mercury", ["profile"], OURS, "ann")
    assert (await in_a_browser(app, "oidc-work", tid=OURS, oid="ann"))["account"] == f"oidc-work:{OURS}/ann"
    assert await status(app, ours) == 200
    assert await status(app, entra.id_token("mercury", [], PERSONAL_TENANT, "ben")) == 200
    assert "refused" not in caplog.text
    assert await status(app, entra.id_token("mercury", ["profile"], THEIRS, "ann")) == 401
    assert await status(app, entra.token(iss=f"{entra.url}/{THEIRS}/v2.0", tid=OURS, oid="ann")) == 401
    entra.key_tenant = PERSONAL_TENANT
    entra.rotate("personal")
    assert await status(app, entra.id_token("mercury", ["profile"], OURS, "ann")) == 401
