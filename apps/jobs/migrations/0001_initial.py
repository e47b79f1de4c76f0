import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_TEXT = "lower(' ' || name || ' ' || namespace || ' ' || queue || ' ' || submitter)"


def index_trigrams(apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """SQLite has no such index, and reads every row."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        # Each search reads the whole list of entries that are not merged yet, so that is kept short.
        schema_editor.execute(
            f"CREATE INDEX job_search ON jobs_job USING gin (({_TEXT}) gin_trgm_ops) "
            "WITH (gin_pending_list_limit = 256)"
        )
        # A row is judged within an index only once a vacuum has seen it. The default waits for a fifth.
        schema_editor.execute(
            "ALTER TABLE jobs_job SET (autovacuum_vacuum_scale_factor = 0.01, "
            "autovacuum_vacuum_insert_scale_factor = 0.01, autovacuum_analyze_scale_factor = 0.02)"
        )


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("uid", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("position", models.BigIntegerField()),
                ("namespace", models.CharField(blank=True, max_length=63)),
                ("name", models.CharField(max_length=253)),
                ("resource_version", models.BigIntegerField()),
                ("document", models.TextField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("queue", models.TextField()),
                ("phase", models.TextField()),
                ("submitter", models.TextField(blank=True)),
                ("gpus", models.IntegerField(db_default=0)),
            ],
            options={
                "ordering": ["-position"],
                "indexes": [
                    models.Index(
                        fields=[
                            "position",
                            "namespace",
                            "queue",
                            "submitter",
                            "phase",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest",
                    ),
                    models.Index(
                        condition=models.Q(("deleted_at", None)),
                        fields=[
                            "position",
                            "namespace",
                            "queue",
                            "submitter",
                            "phase",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest_live",
                    ),
                    models.Index(
                        fields=[
                            "namespace",
                            "position",
                            "queue",
                            "submitter",
                            "phase",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest_in_namespace",
                    ),
                    models.Index(
                        fields=[
                            "queue",
                            "position",
                            "namespace",
                            "submitter",
                            "phase",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest_in_queue",
                    ),
                    models.Index(
                        fields=[
                            "submitter",
                            "position",
                            "namespace",
                            "queue",
                            "phase",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest_of_submitter",
                    ),
                    models.Index(
                        fields=[
                            "phase",
                            "position",
                            "namespace",
                            "queue",
                            "submitter",
                            "deleted_at",
                            "gpus",
                            "name",
                        ],
                        name="job_newest_in_phase",
                    ),
                    models.Index(fields=["namespace", "name", "position"], name="job_by_name"),
                    models.Index(fields=["deleted_at", "phase", "namespace"], name="job_counts"),
                ],
            },
        ),
        migrations.CreateModel(
            name="JobMaker",
            fields=[
                ("uid", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("position", models.BigIntegerField()),
                ("namespace", models.CharField(blank=True, max_length=63)),
                ("name", models.CharField(max_length=253)),
                ("resource_version", models.BigIntegerField()),
                ("document", models.TextField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("kind", models.TextField()),
            ],
            options={
                "ordering": ["-position"],
                "indexes": [models.Index(fields=["namespace", "kind", "position"], name="maker_newest")],
            },
        ),
        migrations.CreateModel(
            name="JobMoment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("type", models.TextField()),
                ("time", models.DateTimeField()),
                ("version", models.BigIntegerField(default=0)),
                ("restarts", models.BigIntegerField(default=0)),
                ("reason", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                ("pod", models.TextField(blank=True)),
                ("container", models.TextField(blank=True)),
                ("node", models.TextField(blank=True)),
                ("exit_code", models.BigIntegerField(null=True)),
                ("log", models.TextField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("job", "key"), name="moment_once")],
            },
        ),
        migrations.RunPython(index_trigrams),
    ]
