from typing import Any

import msgspec
from rest_framework import serializers
from rest_framework.fields import empty

from apps.tenants.authentication import DEFAULT_TOKEN_DAYS, MAX_TOKEN_DAYS
from apps.tenants.models import AuditEntry, Role
from apps.tenants.users import uses_provider
from volcano_core.objects.installation import SYSTEM_NAMESPACES

_MAX_NAMES = 200
_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"


def _label(**options: Any) -> serializers.RegexField:
    problem = "use lower-case letters, digits and inner hyphens"
    return serializers.RegexField(
        f"^{_LABEL}$", max_length=63, error_messages={"invalid": problem}, **options
    )


def _object_name() -> serializers.RegexField:
    problem = "use lower-case letters, digits, and inner hyphens and dots"
    return serializers.RegexField(
        r"^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$", max_length=253, error_messages={"invalid": problem}
    )


def _capability() -> serializers.RegexField:
    problem = "name one Linux capability, in capitals and without CAP_, such as IPC_LOCK"
    return serializers.RegexField(
        r"^(?!CAP_|ALL$)[A-Z][A-Z_]*$", max_length=40, error_messages={"invalid": problem}
    )


class _Names(serializers.ListField):
    def __init__(self, child: serializers.RegexField, **options: Any) -> None:
        super().__init__(child=child, max_length=_MAX_NAMES, default=list, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        if isinstance(data, list) and len(data) > _MAX_NAMES:
            self.fail("max_length", max_length=_MAX_NAMES)
        return sorted(set(super().to_internal_value(data)))


class _Strict(serializers.Serializer[Any]):
    """A misspelt field is refused instead of being dropped. In a merge patch, null means the default."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            return super().to_internal_value(data)
        if unknown := [key for key in data if key not in self.fields][:10]:
            raise serializers.ValidationError({key[:100]: ["unknown field"] for key in unknown})
        return super().to_internal_value({key: self._or_default(key, value) for key, value in data.items()})

    def _or_default(self, key: str, value: Any) -> Any:
        default = self.fields[key].default
        if value is not None or default is empty:
            return value
        return default() if callable(default) else default


class GroupRoleSerializer(_Strict):
    group = serializers.CharField(max_length=300, help_text="As the identity provider names it.")
    role = serializers.ChoiceField(Role.values)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """A merge patch replaces the list whole, so there too both are needed."""
        if missing := self.fields.keys() - attrs.keys():
            raise serializers.ValidationError({field: ["This field is required."] for field in missing})
        return attrs


class TenantSerializer(_Strict):
    name = _label()
    namespaces = _Names(_label(), help_text="Owned by this tenant alone. Missing ones are created.")
    queues = _Names(_object_name(), help_text="Granted Queues, each with its subtree.")
    serviceAccounts = _Names(_object_name(), source="service_accounts", help_text="That its pods may name.")
    priorityClasses = _Names(_object_name(), source="priority_classes", help_text="That its jobs may name.")
    capabilities = _Names(
        _capability(), help_text="Linux capabilities that its pods may add, such as IPC_LOCK."
    )
    privileged = serializers.BooleanField(default=False, help_text="Lifts the Pod Security baseline.")
    historyDays = serializers.IntegerField(
        source="history_days",
        min_value=0,
        max_value=36500,
        allow_null=True,
        default=None,
        help_text="How long its deleted jobs are remembered; null for the installation's setting.",
    )
    groups = serializers.ListField(
        child=GroupRoleSerializer(),
        max_length=_MAX_NAMES,
        default=list,
        help_text="The roles that the identity provider's groups give.",
    )
    mirrored = serializers.BooleanField(
        read_only=True, help_text="Whether the webhooks and controllers have been given this version."
    )

    def validate_namespaces(self, names: list[str]) -> list[str]:
        if exempt := [name for name in names if name in SYSTEM_NAMESPACES]:
            raise serializers.ValidationError(f"{exempt[0]} is the cluster's own, where no grant is enforced")
        return names


class MemberSerializer(_Strict):
    username = serializers.CharField(source="user.username", max_length=150)
    role = serializers.ChoiceField(Role.values)
    fromGroups = serializers.BooleanField(
        source="from_groups", read_only=True, help_text="Given by a group, and decided anew at each sign-in."
    )


class _UserRoleSerializer(serializers.Serializer[Any]):
    tenant = serializers.CharField(source="tenant.name")
    role = serializers.ChoiceField(Role.values)


class UserSerializer(_Strict):
    username = serializers.CharField(max_length=150)
    admin = serializers.BooleanField(source="is_superuser", default=False)
    active = serializers.BooleanField(
        source="is_active", default=True, help_text="False also ends the user's tokens and sessions."
    )
    email = serializers.EmailField(
        max_length=254, allow_blank=True, default="", help_text="For notifications."
    )
    hasPassword = serializers.BooleanField(source="has_usable_password", read_only=True)
    usesProvider = serializers.SerializerMethodField()
    lastSignIn = serializers.DateTimeField(source="last_login", read_only=True, allow_null=True)
    roles = _UserRoleSerializer(source="memberships", many=True, read_only=True)

    def get_usesProvider(self, user: Any) -> bool:
        return uses_provider(user)


class TokenSerializer(_Strict):
    id = serializers.CharField(source="token_key", read_only=True, help_text="How the token begins.")
    name = serializers.CharField(
        source="label.name", max_length=100, default="", allow_blank=True, help_text="What it is for."
    )
    createdAt = serializers.DateTimeField(source="created", read_only=True)
    expiresAt = serializers.DateTimeField(source="expiry", read_only=True)
    days = serializers.IntegerField(
        min_value=1,
        max_value=MAX_TOKEN_DAYS,
        required=False,
        write_only=True,
        help_text=f"By default {DEFAULT_TOKEN_DAYS}, or as long as the token that asks has left.",
    )


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")


class _StoredJSON(serializers.JSONField):
    def to_representation(self, value: Any) -> Any:
        return msgspec.json.decode(value)


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    before = _StoredJSON()
    after = _StoredJSON()

    class Meta:
        model = AuditEntry
        fields = "__all__"
