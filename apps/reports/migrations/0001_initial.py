import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("queues", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.BigIntegerField(db_index=True, null=True)),
                ("tenant", models.TextField(blank=True)),
                ("namespace", models.TextField(db_index=True)),
                ("queue", models.TextField(blank=True)),
                ("submitter", models.TextField(blank=True)),
                ("gpu_model", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("stamp", models.BigIntegerField()),
                ("entries", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Books",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sealed_until", models.BigIntegerField(default=0)),
                ("watched_until", models.BigIntegerField(default=0)),
                ("sampled_at", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Holding",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("job", models.TextField(blank=True)),
                ("milligpus", models.BigIntegerField(default=0)),
                ("millicores", models.BigIntegerField(default=0)),
                ("started", models.BigIntegerField()),
                ("ended", models.BigIntegerField(null=True)),
                ("estimated", models.BooleanField(default=False)),
                ("checked_at", models.BigIntegerField(db_index=True)),
                ("gone", models.BooleanField(default=False)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="reports.account"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("ended", None)), fields=["account"], name="holding_running"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="QueueSample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.BigIntegerField()),
                ("until", models.BigIntegerField(null=True)),
                ("first", models.BooleanField(default=False)),
                ("figures", models.BinaryField()),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="samples",
                        to="queues.queue",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["queue", "time"], name="samples_of_queue"),
                    models.Index(
                        condition=models.Q(("until", None)), fields=["queue"], name="samples_latest"
                    ),
                ],
            },
        ),
    ]
