"""Small conveniences for tests that talk to a Cluster."""

import asyncio
import inspect
import json
from contextlib import asynccontextmanager, suppress

import pytest

from volcano_core.cluster.port import ClusterError, Listing
from volcano_core.objects.kinds import POD
from volcano_core.objects.writes import Create


async def create(cluster, kind, namespace, name, metadata=None, **fields):
    metadata = {"name": name, "namespace": namespace, **(metadata or {})}
    return json.loads(await cluster.apply(Create(kind, {"metadata": metadata, **fields})))


async def create_pod(cluster, namespace, name, metadata=None, container=None, **spec):
    containers = [{"name": "main", "image": "nginx", **(container or {})}]
    return await create(cluster, POD, namespace, name, metadata, spec={"containers": containers, **spec})


async def read(cluster, kind, namespace, name):
    """None if there is no such object."""
    try:
        return json.loads(await cluster.get(kind, namespace, name))
    except ClusterError as error:
        assert error.status == 404
        return None


async def refused(request):
    with pytest.raises(ClusterError) as caught:
        await request
    return caught.value


def names(objects):
    return [json.loads(raw)["metadata"]["name"] for raw in objects]


async def take(watch, count):
    """The next things that a watch says: a list of names for a Listing, "name" or "-name" for a change."""
    told = []
    async with asyncio.timeout(30):
        while len(told) < count:
            batch = await anext(watch)
            if isinstance(batch, Listing):
                told.append(names(batch.objects))
            else:
                told += ["-" * change.deleted + names([change.object])[0] for change in batch]
    return told


async def eventually(check):
    async with asyncio.timeout(30):
        while True:
            result = check()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.02)


@asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
