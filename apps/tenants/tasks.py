from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone
from knox.models import AuthToken

from apps.common.database import borrowed_connection, delete_in_batches


@shared_task
@borrowed_connection()
def forget_expired_credentials() -> None:
    now = timezone.now()
    delete_in_batches(AuthToken.objects.filter(expiry__lt=now))
    delete_in_batches(Session.objects.filter(expire_date__lt=now))
