from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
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
    ]
