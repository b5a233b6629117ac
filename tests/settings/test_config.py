import re
from pathlib import Path

import pytest
from mercury_bot.channels.discord.config import DiscordSettings
from mercury_bot.channels.http.api_call import HttpSettings
from mercury_bot.channels.slack.config import SlackSettings
from mercury_bot.channels.telegram.config import TelegramSettings

from mercury_bot.settings import ConfigError, Env, Settings, Table, config
from mercury_bot.settings.schema import STARTER_MODEL
from mercury_bot.tools.web import WebSettings

TEMPLATE = (Path(__file__).parents[2] / "config/mercury.toml").read_text()


@pytest.fixture
def read(home):
    def read(toml=b"", dotenv=b"", **environ):
        for name, content in (("mercury.toml", toml), (".env", dotenv)):
            (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return config.load({"MERCURY_HOME": str(home), **environ}).read(Settings)

    return read


def test_defaults_are_closed(read):
    settings = read()
    assert (settings.server.host, settings.server.port, settings.auth.static_tokens) == (
        "127.0.0.1",
        4100,
        {},
    )
    assert settings.model.chosen == STARTER_MODEL


def test_the_environment_overrides_dotenv_which_overrides_the_file(read):
    toml, dotenv = "[server]\nport = 1", "HTTP_SURFACE_PORT=2"
    assert read(toml).server.port == 1
    assert read(toml, dotenv, HTTP_SURFACE_PORT="").server.port == 2
    assert read(toml, dotenv, HTTP_SURFACE_PORT=" 3\r").server.port == 3


@pytest.mark.parametrize(
    "given",
    [
        {"toml": "[records]\nretention_days = 1.000"},
        {"toml": "[records]\nretention_days = true"},
        {"MERCURY_RETENTION_DAYS": "1.000"},
        {"SESSION_RESUME_MAX_CHARS": "30.000"},
    ],
)
def test_thousands_are_not_taken_for_units(read, given):
    with pytest.raises(ConfigError, match="write a whole number in digits alone"):
        read(**given)
    assert (
        read(toml="[records]\nretention_days = 7.0", MERCURY_STOP_GRACE_MS="1000").records.retention_days == 7
    )


def test_files_as_windows_saves_them(read):
    dotenv = "\ufeff# keys\r\nexport MERCURY_MODEL = 'openai:a:b' # mine\r\nOPENAI_API_KEY=\"k${x}#1\"\r\n"
    settings = read('\ufefflanguage = "Italian "\r\n[server]\r\nport = "81"\r\n', dotenv)
    assert (settings.language, settings.server.port, settings.model.chosen) == ("it", 81, "openai:a:b")
    assert settings.model.openai_api_key.get_secret_value() == "k${x}#1"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"toml": "[server]\nprot = 1"}, 'server.prot: unknown key "prot". Did you mean "port"?'),
        ({"toml": "[modle]"}, 'Did you mean "model"?'),
        ({"toml": 'model = "ollama:x"'}, "model must be a table"),
        ({"toml": "language = “it”"}, "line 1"),
        ({"toml": "language = 'it'".encode("utf-16")}, "is not UTF-8"),
        ({"toml": "time_zone = 'CEST'"}, 'time_zone: "CEST" is not a time zone'),
        ({"dotenv": "A=1\n\nMERCURY_MODEL ollama:x"}, ".env, line 3"),
        ({"dotenv": 'A="open\nB=2'}, ".env, line 1"),
        ({"HTTP_SURFACE_PORT": "http"}, "HTTP_SURFACE_PORT: Input should be a valid integer"),
        ({"MERCURY_MODEL": "gpt-6-luna"}, "MERCURY_MODEL: write openai:NAME"),
        ({"MERCURY_MODEL": "anthropic:x"}, "needs ANTHROPIC_API_KEY"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, "OPENAI_BASE_URL: write a full address"),
        ({"OPENAI_API_KEY": "“s3cret”"}, "OPENAI_API_KEY: a key or token is ASCII"),
        ({"OIDC_ISSUER": "https://login.example"}, "set both OIDC_ISSUER and OIDC_AUDIENCE"),
        ({"OIDC_REQUIRED_CLAIMS": '{"hd": "a.example"}'}, "applies to OIDC_ISSUER, which is not set"),
        ({"OIDC_REQUIRED_CLAIMS": "hd=a.example"}, "OIDC_REQUIRED_CLAIMS: not valid JSON"),
        ({"OIDC_REQUIRED_CLAIMS": '{"hd": []}'}, "give each claim a value"),
        ({"OIDC_REQUIRED_CLAIMS": '{"hd": " "}'}, "give each claim a value"),
        ({"OIDC_REQUIRED_CLAIMS": '{"hd": null}'}, "give each claim a value"),
        ({"OIDC_SCOPES": '["openid", "profile"]'}, "OIDC_SCOPES: write scopes with spaces or commas"),
        ({"DIRECTORY_STATIC_PEOPLE": '[{"id": "a", "identities": ["alice"]}]'}, '"alice" is not an account'),
        ({"DIRECTORY_STATIC_PEOPLE": '[{"id": "a"}]'}, '"identities" is required'),
        ({"toml": "[[directory.people]]\nid = 'a'\nidentities = []\n" * 2}, 'the id "a" is listed twice'),
        ({"AUTH_STATIC_TOKENS": "{s3cret: alice}"}, "AUTH_STATIC_TOKENS: not valid JSON"),
        ({"AUTH_STATIC_TOKENS": '{"s3cret": {}}'}, 'AUTH_STATIC_TOKENS: "id" is required'),
        ({"AUTH_STATIC_TOKENS": '{"s3cret": "alice"}'}, "AUTH_STATIC_TOKENS: write a table"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(read, given, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as raised:
        read(**given)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("table", ["[channels.htpp]", "[channels.http]\ncors = 1", "[plugins.profil]"])
async def test_a_mistake_in_a_channel_or_plugin_table_stops_start_up(start, home, table):
    (home / "mercury.toml").write_text(table)
    with pytest.raises(ConfigError, match="unknown key"):
        await start()


def variables(table):
    for field in table.model_fields.values():
        yield from (env.name for env in field.metadata if isinstance(env, Env))
        if isinstance(field.annotation, type) and issubclass(field.annotation, Table):
            yield from variables(field.annotation)


def test_the_template_names_every_variable_and_shows_the_real_defaults(read):
    chat_variables = (*variables(SlackSettings), *variables(TelegramSettings), *variables(DiscordSettings))
    assert [
        name
        for name in (*variables(Settings), *variables(HttpSettings), *variables(WebSettings), *chat_variables)
        if name not in TEMPLATE
    ] == []
    shown, default = read(re.sub(r"(?m)^# (\S+ = |\[)", r"\1", TEMPLATE)), read(TEMPLATE)
    assert (shown.session, shown.turn, shown.server.port) == (
        default.session,
        default.turn,
        default.server.port,
    )
