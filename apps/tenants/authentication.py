"""API tokens. knox stores them hashed, and lets them expire."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django import db
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone
from knox.auth import TokenAuthentication
from knox.crypto import hash_token
from knox.models import AuthToken
from rest_framework.exceptions import AuthenticationFailed

from apps.tenants.audit import audited
from apps.tenants.models import TokenLabel

DEFAULT_TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 3650

# Plain SQL, because every request runs it.
_HOLDER = (
    f"SELECT holder.*, token.expiry FROM {AuthToken._meta.db_table} token "
    f"JOIN {User._meta.db_table} holder ON holder.id = token.user_id "
    "WHERE token.digest = %s AND token.expiry > %s AND holder.is_active"
)


class BearerAuthentication(TokenAuthentication):  # type: ignore[misc]
    def authenticate_credentials(self, token: bytes) -> Any:
        """`request.auth` becomes the time at which the token ends."""
        user: Any = token_user(token)
        if user:
            return user, user.expiry.replace(tzinfo=user.expiry.tzinfo or UTC)
        raise AuthenticationFailed("Invalid token.")


def token_user(token: bytes) -> User | None:
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    return next(iter(User.objects.raw(_HOLDER, [hash_token(token.decode("latin-1")), now])), None)


def is_administrator(token: str) -> bool:
    try:
        user = token_user(token.encode())
    except db.Error:
        return False
    return user is not None and user.is_superuser


def issue_token(
    user: User, days: int, *, by: str, name: str = "", limit: datetime | None = None
) -> tuple[Any, str]:
    """The stored token, and its text, which cannot be had again. It ends at `limit` at the latest."""
    expiry = min(filter(None, (timezone.now() + timedelta(days), limit)))
    after = {"name": name, "expiresAt": expiry}
    with audited(by, "create", "Token", "", user.username, after=after) as entry, transaction.atomic():
        stored, text = AuthToken.objects.create(user)
        stored.expiry = expiry
        stored.save(update_fields=["expiry"])
        TokenLabel.objects.create(token=stored, name=name)
        entry.name = f"{user.username}/{stored.token_key}"
    return stored, text


def revoke_token(token: Any, *, by: str) -> None:
    before = {"name": token.label.name, "expiresAt": token.expiry}
    with audited(by, "delete", "Token", "", f"{token.user.username}/{token.token_key}", before):
        token.delete()
