from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from apps.tenants.authentication import DEFAULT_TOKEN_DAYS, MAX_TOKEN_DAYS, issue_token
from apps.tenants.management.user_command import UserCommand
from apps.tenants.users import COMMAND_LINE


class Command(UserCommand):
    help = "Creates the user if need be, and prints a new API token."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--days", type=int, default=DEFAULT_TOKEN_DAYS, help="until it expires")

    def credential(self, user: User, options: dict[str, Any]) -> str:
        if not 1 <= options["days"] <= MAX_TOKEN_DAYS:
            raise CommandError(f"--days must be from 1 to {MAX_TOKEN_DAYS}")
        return issue_token(user, options["days"], by=COMMAND_LINE)[1]
