"""Encrypts and decrypts the secrets that Mercury stores."""

import base64
import hashlib
import secrets
from functools import lru_cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from mercury_bot.store.atomic_files import write_atomically

KEY_FILE = "secret.key"


@lru_cache(maxsize=1)
def _derive_key(secret_key: str) -> bytes:
    """Derives the encryption key with scrypt, because the operator's key may be a passphrase."""
    key = hashlib.scrypt(secret_key.encode(), salt=b"mercury-bot", n=2**14, r=8, p=1, dklen=32)
    return base64.urlsafe_b64encode(key)


class Sealer:
    def __init__(self, secret_key: str | None, home: Path) -> None:
        """If no key is given, uses the key file in the home folder, creating it if needed. This blocks."""
        if secret_key is None:
            with FileLock(home / "mercury.lock"):
                if not (home / KEY_FILE).exists():
                    write_atomically(home / KEY_FILE, secrets.token_urlsafe(32).encode())
            secret_key = (home / KEY_FILE).read_text(encoding="utf-8")
        self._key = _derive_key(secret_key.strip())
        self._fernet = Fernet(self._key)

    @property
    def fingerprint(self) -> str:
        """A short hash that tells two keys apart without revealing them."""
        return hashlib.sha256(b"fingerprint" + self._key).hexdigest()[:8]

    def seal(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """Decrypts a secret. Returns None if it was encrypted with another key."""
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            return None
