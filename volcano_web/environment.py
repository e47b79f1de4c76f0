"""The settings that a process needs whether or not it loads Django."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

# For each setting that can be wrong: a pattern, and the same in words.
_FORMS = {
    "DATABASE_URL": (r"(postgres(ql)?|sqlite)://.*", "start with postgres:// or sqlite://"),
    "REDIS_URL": (r"rediss?://.+", "start with redis:// or rediss://"),
    "PUBLIC_URL": (r"https?://[^/]+/?", "be like https://volcano.example, without a path"),
    "RETENTION_DAYS": (r"[0-9]{1,5}(\.[0-9]+)?", "be a number of days, below 100000"),
    "AUDIT_RETENTION_DAYS": (r"[1-9][0-9]{0,4}", "be a whole number of days, from 1 to 99999"),
    "OIDC_ISSUER": (r"https://.+|http://(localhost|127\.0\.0\.1)(:[0-9]+)?(/.*)?", "start with https://"),
    "EMAIL_URL": (r"smtp(\+tls|\+ssl)?://.+:[0-9]{1,5}/?", "be like smtp+tls://user:password@host:587"),
    "EMAIL_FROM": (r"[^\s@<>]+@[^\s@<>]+", "be an e-mail address, without a name"),
    "EMAIL_DOMAINS": (r"[\w.-]+(, ?[\w.-]+)*", "be domain names, separated by commas"),
    "NAMESPACE": (r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "be the name of a namespace"),
    "LOG_FORMAT": (r"text|json", "be text or json"),
    "LOG_LEVEL": (r"(?i)debug|info|warning|error|critical", "be debug, info, warning, error or critical"),
}


def wrong_setting() -> str | None:
    """The message leaves out the value, which may hold a password."""
    for name, (pattern, rule) in _FORMS.items():
        if setting(name) and not re.fullmatch(pattern, setting(name)):
            return f"VOLCANO_WEB_{name} must {rule}"
    if setting("EMAIL_URL") and not setting("EMAIL_FROM"):
        return "VOLCANO_WEB_EMAIL_FROM must be set along with VOLCANO_WEB_EMAIL_URL"
    if bool(setting("OIDC_ISSUER")) != bool(setting("OIDC_CLIENT_ID")):
        return "VOLCANO_WEB_OIDC_ISSUER and VOLCANO_WEB_OIDC_CLIENT_ID must be set together"
    return None


def setting(name: str) -> str:
    return os.environ.get(f"VOLCANO_WEB_{name}", "")


def data_dir() -> Path:
    user_data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    folder = Path(setting("DATA_DIR") or user_data / "volcano-web").absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@cache
def secret_key() -> str:
    """The configured key, or else a random one that is kept in the data folder."""
    if configured := setting("SECRET_KEY"):
        return configured
    path = data_dir() / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # Of processes that start together, the first wins.
                os.link(draft.name, path)
    return path.read_text()
