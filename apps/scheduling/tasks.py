"""A scheduling cycle is a Celery task."""

from collections.abc import Callable

from celery import shared_task


@shared_task
def cycle(run: Callable[[], object]) -> None:
    """The Lease holder applies this on its engine thread, where the state is; it never meets the broker."""
    run()
