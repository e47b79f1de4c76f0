"""Who is at the other end of a socket or a stream. It is asked again and again, so that revoking ends it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings
from django.contrib.auth import get_user, user_logged_out
from django.contrib.sessions.backends.db import SessionStore
from django.dispatch import receiver
from django.http import HttpRequest, parse_cookie

from apps.common import hints
from apps.tenants.access import Access
from apps.tenants.authentication import token_user


@dataclass(frozen=True, slots=True)
class Credentials:
    token: bytes = b""
    session: str = ""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return cls(token=token.strip().encode())
        # A browser sends its cookies whichever site opened the socket.
        origin = headers.get("origin", "")
        if origin and origin != settings.PUBLIC_URL and origin.partition("://")[2] != headers.get("host"):
            return cls()
        return cls(session=parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, ""))

    def access(self) -> Access | None:
        user: Any
        session = None
        if self.token:
            user = token_user(self.token)
        else:
            request = HttpRequest()
            request.session = session = SessionStore(self.session)
            user = get_user(request)
        return Access.of(user, session) if user and user.is_authenticated else None


@receiver(user_logged_out)
def close_sockets_of_session(**context: Any) -> None:
    hints.publish(hints.ACCESS)
