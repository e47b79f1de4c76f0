from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from apps.common.database import migrate
from apps.tenants.users import ensure_user
from volcano_core.admission.errors import Invalid


class UserCommand(BaseCommand):
    """Creates a user if need be, and prints one credential. It touches only the database."""

    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--admin", action="store_true", help="make the user an administrator")

    def credential(self, user: User, options: dict[str, Any]) -> str:
        raise NotImplementedError

    def handle(self, **options: Any) -> str:
        try:
            migrate()
            return self.credential(ensure_user(options["user"], admin=options["admin"]), options)
        except (Invalid, OperationalError) as error:
            raise CommandError(error) from error
