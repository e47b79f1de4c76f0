"""Users come into being when they are first named, without a password."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from apps.tenants.audit import audited
from volcano_core.admission.errors import FieldError, Invalid

COMMAND_LINE = "(command line)"  # In the audit log. No user can have this name.
USERNAME = r"[A-Za-z0-9][A-Za-z0-9@.+_-]{0,149}"

_validate = RegexValidator(
    rf"\A{USERNAME}\Z", "use up to 150 letters, digits and @.+_-, starting with a letter or digit"
)


def ensure_user(username: str, *, admin: bool = False, by: str = COMMAND_LINE) -> User:
    """Without `admin`, an administrator stays one."""
    try:
        _validate(username)
    except ValidationError as error:
        raise Invalid([FieldError("username", error.messages[0])]) from None
    # Signing in ignores case, so two names must not differ by case alone.
    user, _ = User.objects.get_or_create(
        username__iexact=username, defaults={"username": username, "password": "!"}
    )
    if admin and not user.is_superuser:
        with audited(by, "update", "User", "", user.username, {"admin": False}, {"admin": True}):
            user.is_superuser = True
            user.save(update_fields=["is_superuser"])
    return user
