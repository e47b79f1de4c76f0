import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("queues", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Quota",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("resource", models.TextField()),
                ("guarantee", models.BigIntegerField(null=True)),
                ("deserved", models.BigIntegerField(null=True)),
                ("capability", models.BigIntegerField(null=True)),
                ("allocated", models.BigIntegerField(null=True)),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="quotas", to="queues.queue"
                    ),
                ),
            ],
        ),
    ]
