import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def index_trigrams(apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """For the search, which is `icontains`. SQLite has no such index, and reads every row."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        schema_editor.execute(
            "CREATE INDEX audit_search ON tenants_auditentry USING gin (upper(name) gin_trgm_ops) "
            "WITH (gin_pending_list_limit = 256)"
        )


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("knox", "0009_extend_authtoken_field"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=63, unique=True)),
                ("queues", models.JSONField(default=list)),
                ("service_accounts", models.JSONField(default=list)),
                ("priority_classes", models.JSONField(default=list)),
                ("capabilities", models.JSONField(default=list)),
                ("privileged", models.BooleanField(default=False)),
                ("history_days", models.PositiveIntegerField(null=True)),
                ("groups", models.JSONField(default=list)),
                ("mirrored", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="TokenLabel",
            fields=[
                (
                    "token",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="label",
                        serialize=False,
                        to=settings.KNOX_TOKEN_MODEL,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("username", models.CharField(max_length=150)),
                ("action", models.CharField(max_length=20)),
                ("kind", models.CharField(max_length=40)),
                ("namespace", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("before", models.TextField(default="null")),
                ("after", models.TextField(default="null")),
                (
                    "outcome",
                    models.CharField(
                        choices=[("unknown", "Unknown"), ("done", "Done"), ("refused", "Refused")],
                        default="unknown",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["username", "-id"], name="audit_by_username"),
                    models.Index(fields=["kind", "-id"], name="audit_by_kind"),
                    models.Index(fields=["namespace", "-id"], name="audit_by_namespace"),
                    models.Index(fields=["action", "-id"], name="audit_by_action"),
                    models.Index(fields=["outcome", "-id"], name="audit_by_outcome"),
                ],
            },
        ),
        migrations.CreateModel(
            name="OwnedNamespace",
            fields=[
                ("name", models.CharField(max_length=63, primary_key=True, serialize=False)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="owned_namespaces",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                ("groups", models.JSONField(default=list)),
                ("made_admin", models.BooleanField(default=False)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identity",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_user_per_subject")
                ],
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("member", "Member"), ("manager", "Manager")],
                        max_length=10,
                    ),
                ),
                ("from_groups", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "user"), name="one_role_per_tenant")
                ],
            },
        ),
        migrations.RunPython(index_trigrams),
    ]
