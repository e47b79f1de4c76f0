"""The sandbox and SQLite, when the data folder has no room left."""

import requests

from tests.faults.disks import UNLIMITED, leave_room
from tests.support.product import Product
from tests.web.manifests import eventually, job

JOBS = "namespaces/default/jobs/"


def test_writes_are_refused_until_there_is_room_and_none_that_was_acknowledged_is_lost():
    with Product("--empty") as product, requests.Session() as admin:
        admin.headers["Authorization"] = f"Bearer {product.token('admin', admin=True)}"

        def submit(name, command="true", **pod):
            gang = job(name, "default", replicas=2, command=command, pod=pod)
            return admin.post(f"{product.url}/api/v1/{JOBS}", json=gang)

        def read(path):
            return admin.get(f"{product.url}/api/v1/{path}").json()["results"]

        def phases():
            return {each["metadata"]["name"]: each["summary"]["phase"] for each in read(JOBS)}

        assert submit("before").status_code == 201
        assert submit("restless", "exit 1", restartPolicy="Always").status_code == 201  # It keeps writing.
        leave_room(1 << 15, product.server.process.pid)  # Enough only for the log.
        refusal = submit("meanwhile")
        assert (refusal.status_code, "its disk is full" in refusal.text) == (503, True)
        assert set(phases()) == {"before", "restless"}
        eventually(lambda: "the sandbox cannot store this" in product.output)
        leave_room(UNLIMITED, product.server.process.pid)
        assert submit("after").status_code == 201
        eventually(lambda: phases()["before"] == phases()["after"] == "Completed", 60)
        assert [entry["name"] for entry in read("audit/?kind=Job")] == ["after", "restless", "before"]
        assert "Traceback" not in product.output
