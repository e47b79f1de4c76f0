from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Queue",
            fields=[
                ("uid", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("position", models.BigIntegerField()),
                ("namespace", models.CharField(blank=True, max_length=63)),
                ("name", models.CharField(max_length=253)),
                ("resource_version", models.BigIntegerField()),
                ("document", models.TextField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("key", models.TextField(db_index=True)),
                ("parent", models.TextField(blank=True, db_index=True)),
                ("state", models.TextField()),
                ("weight", models.IntegerField()),
                ("priority", models.IntegerField()),
                ("waiting_jobs", models.BigIntegerField()),
                ("running_jobs", models.BigIntegerField()),
            ],
            options={
                "ordering": ["key"],
            },
        ),
        migrations.CreateModel(
            name="PolicyVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=253)),
                ("text", models.TextField(null=True)),
                ("username", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField(auto_now_add=True)),
                ("source_uid", models.CharField(blank=True, max_length=64)),
                ("resource_version", models.BigIntegerField()),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["name", "-id"], name="queues_poli_name_749c5e_idx")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("source_uid", ""), _negated=True),
                        fields=("name", "source_uid", "resource_version"),
                        name="policy_version_once",
                    )
                ],
            },
        ),
    ]
