"""Fills a running installation's database with a year of history. It runs inside `volcano-web shell`."""

import json
import time
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
import numpy as np
from django.db import connection, transaction

from apps.common.read_model import position_at
from apps.jobs.models import Job
from apps.queues.models import Queue
from apps.reports import rollups
from apps.reports.history import Sample
from apps.reports.models import Account, Books, QueueSample
from apps.tenants.authentication import issue_token
from apps.tenants.models import AuditEntry, Role, Tenant
from apps.tenants.users import ensure_user
from benchmarks.console import population
from benchmarks.console.population import LEAVES, MEMBERS, MEMBERS_OF_A_LEAF, MODELS, WORDS, Population
from benchmarks.manifests import GPU

_DAY = 86400
_YEAR = 365 * _DAY
_ADMINISTRATORS = 20


def seed(size: Population) -> None:
    """Prints the tokens of the administrators and of the members, as JSON."""
    now = int(time.time())
    tenants = [_tenant(population.tenant(index)) for index in range(size.tenants)]
    members = [ensure_user(f"{t.name}-member-{number}") for number in range(MEMBERS) for t in tenants]
    for place, user in enumerate(members):
        tenants[place % len(tenants)].members.create(user=user, role=Role.MEMBER)
    administrators = [ensure_user(f"administrator-{n}", admin=True) for n in range(_ADMINISTRATORS)]
    _past_jobs(size, now)
    _audit_entries(size)
    _accounts(size, tenants, now)
    _samples(now)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    callers = (administrators, members[:200])
    print(json.dumps([[issue_token(user, 1, by="bench")[1] for user in users] for users in callers]))


def _tenant(name: str) -> Tenant:
    tenant = Tenant.objects.create(name=name, queues=[name, population.SHARED])
    tenant.owned_namespaces.create(name=name, since=datetime(2001, 1, 1, tzinfo=UTC))
    return tenant


def _past_jobs(size: Population, now: int) -> None:
    """Copies of a live job's manifest under other names. Building the indexes afterwards is quicker."""
    model = Job.live().filter(phase="Completed").first() or Job.live()[0]
    names = (model.name, model.queue, model.submitter, model.namespace, model.uid)
    template = model.document.replace("%", "%%")
    for place, name in enumerate(names, 1):
        template = template.replace(f'"{name}"', f'"%{place}$s"')
    start = position_at(datetime.fromtimestamp(now - _YEAR, UTC))
    end = position_at(datetime.fromtimestamp(now - _DAY, UTC))
    places = [(index, choice) for choice in range(MEMBERS_OF_A_LEAF) for index in range(size.leaves)]
    table = Job._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL maintenance_work_mem = '512MB'")
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexname NOT LIKE '%%pkey'",
            [table],
        )
        indexes = dict(cursor.fetchall())
        cursor.execute(f"DROP INDEX {', '.join(indexes)}")
        cursor.execute(
            f"""
            INSERT INTO {table} (uid, position, namespace, name, resource_version, document, deleted_at,
                                 queue, phase, submitter, gpus)
            SELECT uid, %(start)s + i * %(gap)s::bigint, namespace, name, 1,
                   format(%(template)s, name, queue, submitter, namespace, uid),
                   to_timestamp(%(first)s + i::bigint * %(span)s / %(count)s), queue,
                   CASE WHEN i %% 997 = 0 THEN 'Terminated'
                        WHEN i %% 11 = 0 THEN 'Failed' ELSE 'Completed' END,
                   submitter, 1
            FROM (SELECT i, 'past-' || lpad(i::text, 31, '0') AS uid,
                         (%(words)s::text[])[i %% %(word_count)s + 1] || '-' || left(md5(i::text), 8) AS name,
                         abs(hashint4(i) %% %(places)s) + 1 AS place
                  FROM generate_series(1, %(count)s) i) job
            JOIN unnest(%(namespaces)s::text[], %(queues)s::text[], %(submitters)s::text[])
                 WITH ORDINALITY AS places (namespace, queue, submitter, place) USING (place)
            """,
            {
                "start": start,
                "gap": (end - start) // size.past_jobs,
                "template": template,
                "first": now - _YEAR + 3600,
                "span": _YEAR - _DAY,
                "count": size.past_jobs,
                "words": list(WORDS),
                "word_count": len(WORDS),
                "places": len(places),
                "namespaces": [population.tenant(index // LEAVES) for index, _ in places],
                "queues": [population.leaf(index) for index, _ in places],
                "submitters": [population.submitter(*place) for place in places],
            },
        )
        for definition in indexes.values():
            cursor.execute(definition)


def _audit_entries(size: Population) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {AuditEntry._meta.db_table} "
            "(time, username, action, kind, namespace, name, before, after, outcome, error) "
            "SELECT deleted_at, submitter, 'create', 'Job', namespace, name, 'null', document, 'done', '' "
            f"FROM {Job._meta.db_table} WHERE deleted_at IS NOT NULL ORDER BY position DESC LIMIT %s",
            [size.audit_entries],
        )


def _accounts(size: Population, tenants: list[Tenant], now: int) -> None:
    """A run for each past job, straight into the sums. Each leaf is used by three people on three models."""
    accounts = Account.objects.bulk_create(
        Account(
            owner=tenants[index // LEAVES].pk,
            tenant=tenants[index // LEAVES].name,
            namespace=tenants[index // LEAVES].name,
            queue=population.leaf(index),
            submitter=population.submitter(index, choice),
            gpu_model=model,
        )
        for index in range(size.leaves)
        for choice in range(MEMBERS_OF_A_LEAF)
        for model in MODELS
    )
    random, count = np.random.default_rng(1), size.past_jobs
    ids = random.choice([account.pk for account in accounts], count)
    starts = random.integers(now - _YEAR, now, count)
    ends = np.minimum(starts + random.lognormal(8, 1.5, count).astype(np.int64), now)
    gpus = random.choice([1, 2, 8, 64], count, p=[0.5, 0.2, 0.25, 0.05])
    waits = random.lognormal(4, 2, count).astype(np.int64)
    events = [
        rollups.change_events(np.column_stack((starts, ids, gpus, gpus * 4000))),
        rollups.change_events(np.column_stack((ends, ids, -gpus, gpus * -4000))),
        rollups.wait_events(np.column_stack((starts, ids, waits, np.ones_like(ids)))),
    ]
    with transaction.atomic():
        books = Books.locked()
        rollups.add(books, np.concatenate(events), now)
        books.save()


def _samples(now: int) -> None:
    """What thinning leaves of a year in which the figures changed every minute: for root and one tenant."""
    now -= now % 60
    tiers = ((_YEAR, _DAY), (32 * _DAY, 7200), (2 * _DAY, 900), (3 * 3600, 60), (0, 0))
    times = [time for (age, step), (end, _) in pairwise(tiers) for time in range(now - age, now - end, step)]
    sample = Sample(({}, {}, {}), ({}, {GPU: 19}, {GPU: 64}))
    rows = []
    for start, until in zip(times, [*times[1:], None], strict=True):
        used = {GPU: start % 61, "cpu": start % 61 * 4000, "memory": start % 61 << 34, "pods": start % 61}
        sample.levels = (used, used, {"running": start % 7, "waiting": start % 11})
        rows.append({"time": start, "until": until, "figures": msgspec.msgpack.encode(sample)})
        sample.integrals = sample.integrals_after((until or start) - start)
    with transaction.atomic():
        Books.locked()
        for queue in Queue.live().filter(key__in=["root", population.tenant(0)]):
            queue.samples.all().delete()
            QueueSample.objects.bulk_create(QueueSample(queue=queue, **row) for row in rows)
