"""API tokens. knox stores them hashed, and lets them expire."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import DatabaseError, connection
from django.utils import timezone
from knox.auth import TokenAuthentication
from knox.crypto import hash_token
from knox.models import AuthToken
from rest_framework.exceptions import AuthenticationFailed

from apps.tenants.audit import audited

DEFAULT_TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 3650

# Plain SQL, because every request runs it.
_HOLDER = (
    f"SELECT holder.* FROM {AuthToken._meta.db_table} token "
    f"JOIN {User._meta.db_table} holder ON holder.id = token.user_id "
    "WHERE token.digest = %s AND token.expiry > %s AND holder.is_active"
)


class BearerAuthentication(TokenAuthentication):  # type: ignore[misc]
    def authenticate_credentials(self, token: bytes) -> Any:
        if user := token_user(token):
            return user, None
        raise AuthenticationFailed("Invalid token.")


def token_user(token: bytes) -> User | None:
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    return next(iter(User.objects.raw(_HOLDER, [hash_token(token.decode("latin-1")), now])), None)


def is_administrator(token: str) -> bool:
    try:
        user = token_user(token.encode())
    except DatabaseError:
        return False
    return user is not None and user.is_superuser


def issue_token(user: User, days: int, *, by: str) -> tuple[Any, str]:
    """The stored token, and its text, which cannot be had again."""
    with audited(by, "create", "Token", "", user.username, after={"days": days}):
        stored, text = AuthToken.objects.create(user, expiry=timedelta(days=days))
    return stored, text
