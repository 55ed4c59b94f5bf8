from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = (
        migrations.CreateModel(
            name="Marker",
            fields=[
                ("request", models.TextField(primary_key=True, serialize=False)),
                ("attempt", models.BigIntegerField()),
                ("result", models.TextField(null=True)),
            ],
            options={"db_table": "writgate_markers", "default_permissions": ()},
        ),
        migrations.RunSQL(
            "insert into writgate_markers (request, attempt) values ('', 0)", migrations.RunSQL.noop
        ),
    )
