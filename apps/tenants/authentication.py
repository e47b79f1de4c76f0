"""API tokens. knox stores them hashed, and lets them expire."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import DatabaseError
from django.utils import timezone
from knox.auth import TokenAuthentication
from knox.models import AuthToken
from rest_framework.exceptions import AuthenticationFailed

from apps.tenants.audit import audited

DEFAULT_TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 3650


class BearerAuthentication(TokenAuthentication):  # type: ignore[misc]
    def authenticate_credentials(self, token: bytes) -> Any:
        if not token.isalnum():  # knox would fail on bytes that are not text.
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)

    def _cleanup_token(self, auth_token: Any) -> bool:
        """Whether it has expired. knox would also sweep the user's other tokens, on every request."""
        return bool(auth_token.expiry and auth_token.expiry < timezone.now())


def token_user(token: bytes) -> User | None:
    try:
        user: User = BearerAuthentication().authenticate_credentials(token)[0]
    except AuthenticationFailed:
        return None
    return user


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
