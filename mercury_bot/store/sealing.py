"""Encryption for the secrets that Mercury stores."""

import base64
import hashlib
import secrets
from functools import lru_cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from mercury_bot.store.files import write_atomically

KEY_FILE = "secret.key"


@lru_cache(maxsize=1)
def _stretched(secret_key: str) -> bytes:
    """An operator's key may be a phrase."""
    key = hashlib.scrypt(secret_key.encode(), salt=b"mercury-bot", n=2**14, r=8, p=1, dklen=32)
    return base64.urlsafe_b64encode(key)


class Sealer:
    def __init__(self, secret_key: str | None, home: Path) -> None:
        """Without a key, uses one kept in the home folder, and makes it if need be. This blocks."""
        if secret_key is None:
            with FileLock(home / "mercury.lock"):
                if not (home / KEY_FILE).exists():
                    write_atomically(home / KEY_FILE, secrets.token_urlsafe(32).encode())
            secret_key = (home / KEY_FILE).read_text(encoding="utf-8")
        self._key = _stretched(secret_key.strip())
        self._fernet = Fernet(self._key)

    @property
    def fingerprint(self) -> str:
        """Tells two keys apart, and little else."""
        return hashlib.sha256(b"fingerprint" + self._key).hexdigest()[:8]

    def seal(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """None if it was sealed with another key."""
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            return None
