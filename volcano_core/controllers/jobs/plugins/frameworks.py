"""The plugins that set up distributed training frameworks."""

from functools import cached_property

import msgspec

from volcano_core.admission.job_plugins import (
    MpiArguments,
    PytorchArguments,
    RayArguments,
    RoleArguments,
    TensorflowArguments,
)
from volcano_core.controllers.jobs.plugins.base import Attachment, Draft, Plugin
from volcano_core.objects.kinds import SERVICE
from volcano_core.objects.names import TASK_SPEC

_HCCL_RANK = "hccl/rankIndex"
# Takes host, port and seconds as arguments. It tries whichever of the usual tools the image has.
_WAIT_FOR_MASTER = """\
deadline=$(( $(date +%s) + $3 ))
until nc -z -w 2 "$1" "$2" 2>/dev/null || timeout 2 bash -c ': </dev/tcp/$0/$1' "$1" "$2" 2>/dev/null; do
  if [ "$(date +%s)" -ge "$deadline" ]; then echo "$1:$2 did not answer within $3 seconds"; exit 1; fi
  sleep 2
done
"""


class Pytorch(Plugin[PytorchArguments]):
    def edit(self, draft: Draft) -> None:
        arguments = self.arguments
        if arguments.master not in self.blueprint.tasks:
            return
        master, masters = self.host(arguments.master, 0), self.replicas(arguments.master)
        size = sum(map(self.replicas, {arguments.master, arguments.worker}))
        variables = {"MASTER_ADDR": master, "MASTER_PORT": arguments.port, "WORLD_SIZE": size}
        if (rank := _rank(arguments, masters, draft)) is not None:
            variables["RANK"] = rank
        draft.set_variables(draft.containers, variables)
        draft.open_port(draft.containers, "pytorchjob-port", arguments.port)
        if arguments.wait_master_enabled and draft.task.name == arguments.worker != arguments.master:
            command = [
                "sh",
                "-c",
                _WAIT_FOR_MASTER,
                "sh",
                master,
                arguments.port,
                arguments.wait_master_timeout,
            ]
            waiter = {"name": "wait-for-master", "image": arguments.wait_master_image}
            draft.spec.setdefault("initContainers", []).append(waiter | {"command": list(map(str, command))})


class Tensorflow(Plugin[TensorflowArguments]):
    def edit(self, draft: Draft) -> None:
        if len(self.blueprint.tasks) == 1 and self.blueprint.total == 1:
            return
        role = next((role for role, task in self._roles.items() if task == draft.task.name), draft.task.name)
        config = {"cluster": self._cluster, "task": {"type": role, "index": draft.index}}
        draft.set_variables(draft.containers, {"TF_CONFIG": msgspec.json.encode(config).decode()})

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {role: getattr(self.arguments, role) for role in ("ps", "worker", "chief", "evaluator")}

    @cached_property
    def _cluster(self) -> msgspec.Raw:
        cluster = {
            role: [f"{self.host(task, index)}:{self.arguments.port}" for index in range(self.replicas(task))]
            for role, task in self._roles.items()
            if self.replicas(task)
        }
        return msgspec.Raw(msgspec.json.encode(cluster))


class Mpi(Plugin[MpiArguments]):
    def edit(self, draft: Draft) -> None:
        if draft.task.name == self.arguments.master:
            if self.arguments.worker not in self.blueprint.tasks:
                return
            draft.set_variables(draft.all_containers, {"MPI_HOST": self._workers})
        draft.open_port(draft.all_containers, "mpijob-port", self.arguments.port)

    @cached_property
    def _workers(self) -> str:
        return ",".join(self.hosts(self.arguments.worker))


class Ray(Plugin[RayArguments]):
    def edit(self, draft: Draft) -> None:
        arguments = self.arguments
        for container in draft.containers:
            place = draft.task.name, container["name"]
            if place == (arguments.head, arguments.head_container):
                for name, number in self._ports.items():
                    draft.open_port([container], name, number)
                options = (
                    f"--head --block --dashboard-host=0.0.0.0 --port={arguments.port}"
                    f" --dashboard-port={arguments.dashboard_port}"
                    f" --ray-client-server-port={arguments.client_port}"
                )
            elif place == (arguments.worker, arguments.worker_container):
                options = f"--block --address={self.host(arguments.head, 0)}:{arguments.port}"
            else:
                continue
            container["command"] = ["sh", "-c", f"ray start {options}"]

    def attachments(self) -> list[Attachment]:
        blueprint = self.blueprint
        # By number, since the template may have given the port another name.
        ports = [
            {"name": name, "port": n, "targetPort": n, "protocol": "TCP"} for name, n in self._ports.items()
        ]
        spec = {"selector": blueprint.selector | {TASK_SPEC: self.arguments.head}, "ports": ports}
        return [
            Attachment(SERVICE, {"metadata": blueprint.metadata(f"{blueprint.name}-head-svc"), "spec": spec})
        ]

    @property
    def _ports(self) -> dict[str, int]:
        arguments = self.arguments
        return {
            "gcs": arguments.port,
            "dashboard": arguments.dashboard_port,
            "client-server": arguments.client_port,
        }


class HcclRank(Plugin[RoleArguments]):
    def edit(self, draft: Draft) -> None:
        variables = (variable for container in draft.containers for variable in container.get("env", ()))
        given = next((v["value"] for v in variables if v["name"] == "RANK" and v.get("value")), None)
        rank = given or _rank(self.arguments, self.replicas(self.arguments.master), draft)
        if rank is not None:
            draft.annotations.setdefault(_HCCL_RANK, str(rank))


def _rank(roles: RoleArguments, masters: int, draft: Draft) -> int | None:
    if draft.task.name == roles.master:
        return draft.index
    return masters + draft.index if draft.task.name == roles.worker else None
