"""A real cluster may be given the sandbox's database, and nothing invented may count in its reports."""

from django.db import transaction

from apps.jobs.models import Job
from apps.reports.models import Account, Holding
from apps.tenants.models import Tenant
from volcano_core.objects.names import SIMULATED_SUBMITTER


def forget_examples() -> None:
    """An example tenant that has been given members stays."""
    accounts = Account.objects.filter(submitter__startswith=SIMULATED_SUBMITTER)
    if not accounts.exists():
        return
    with transaction.atomic():
        Tenant.objects.filter(pk__in=accounts.values("owner"), members=None).delete()
        Job.objects.filter(submitter__startswith=SIMULATED_SUBMITTER).delete()
        Holding.objects.filter(account__in=accounts).delete()
        accounts.delete()
