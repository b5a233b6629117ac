import pytest

from mercury_bot.memory.intent import looks_secret

RANDOM = "q7Xk2LmP9vRt4WzB8nYc3JdF6hGs1AeU"


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"use {prefix}{RANDOM.lower()}"
            for prefix in ("sk-", "sk-ant-api03-", "ghp_", "xoxb-1", "hf_", "AIza")
        ),
        "AKIA" + RANDOM.upper()[:16],
        "eyJ" + "hbgcioijub25l.eyjzdwiioiixin0.",
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        "postgres://ann:swordfish@db.example/app",
        f"the thing is {RANDOM}",
        "my password is hunter2",
        "My password is swordfish.",
        "my password is correct horse battery staple",
        "the password for the guest wifi is Tr0ub4dor",
        "DB_PASSWORD=swordfish",
        "my api key is 0123456789abcdef0123456789abcdef",
        "my PIN is 4821",
        "la mia password è gatto99",
        "Mein WLAN-Passwort lautet Sonne123",
        "mon mot de passe est soleil",
        "mi contraseña es hola123",
        "a senha do banco é abc123",
    ],
)
def test_secrets(text):
    assert looks_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        "my locker is 4821",
        "the fix is in 3f786850e387550fdab836ed7e6dc881de23001b",
        "the id is 123e4567-e89b-12d3-a456-426614174000",
        f"the plan is at https://docs.example/d/{RANDOM}/edit",
        f"watch https://video.example/watch?list={RANDOM}",
        "my password manager is Bitwarden",
        "the password is in the vault",
        "the password is stored in 1Password",
        "my password is too short",
        "the password is changed every 90 days",
        "the token limit is 4096",
        "the class is AbstractHttp2ConnectionHandlerBuilder",
        "we use sk-learn-compatible-estimators",
        "Das Passwort ist im Tresor",
        "la contraseña está en la caja fuerte",
        "la puntualidad es la clave del éxito",
    ],
)
def test_not_secrets(text):
    assert not looks_secret(text)
