"""The plugins that tell a pod who it is and let it reach the others."""

from base64 import b64encode
from functools import cached_property

from volcano_core.admission.job_plugins import Arguments, SshArguments, SvcArguments
from volcano_core.controllers.jobs.plugins.base import Attachment, Draft, Plugin
from volcano_core.objects.kinds import CONFIG_MAP, NETWORK_POLICY, SECRET, SERVICE
from volcano_core.objects.meta import Manifest

_SSH_FILES = ("id_rsa", "id_rsa.pub", "authorized_keys", "config")


class Env(Plugin[Arguments]):
    def edit(self, draft: Draft) -> None:
        draft.set_variables(
            draft.all_containers, {"VK_TASK_INDEX": draft.index, "VC_TASK_INDEX": draft.index}
        )


class Svc(Plugin[SvcArguments]):
    def edit(self, draft: Draft) -> None:
        blueprint, template = self.blueprint, draft.task.template
        draft.spec["hostname"] = template.hostname or blueprint.pod_name(draft.task.name, draft.index)
        draft.spec["subdomain"] = template.subdomain or blueprint.name
        draft.add_volume({"name": self._name, "configMap": {"name": self._name}})
        draft.mount(draft.all_containers, {"name": self._name, "mountPath": "/etc/volcano"})
        if self.arguments.inject_hosts_env:
            draft.add_variables(draft.all_containers, self._variables)

    def attachments(self) -> list[Attachment]:
        blueprint, data = self.blueprint, {}
        for task in blueprint.tasks.values():
            hosts, (hosts_key, count_key) = self.hosts(task.name), _variable_names(task.name)
            data[f"{task.name.replace('-', '_')}.host"] = "\n".join(hosts)
            data |= {hosts_key: ",".join(hosts), count_key: str(task.replicas)}
        service: Manifest = {"clusterIP": "None", "selector": blueprint.selector}
        if self.arguments.publish_not_ready_addresses:
            service["publishNotReadyAddresses"] = True
        attachments = [
            Attachment(
                CONFIG_MAP, {"metadata": blueprint.metadata(self._name), "data": data}, {"data": data}
            ),
            Attachment(SERVICE, {"metadata": blueprint.metadata(blueprint.name), "spec": service}),
        ]
        if not self.arguments.disable_network_policy:
            peers = {"podSelector": {"matchLabels": blueprint.selector}}
            policy = peers | {"policyTypes": ["Ingress"], "ingress": [{"from": [peers]}]}
            manifest = {"metadata": blueprint.metadata(blueprint.name), "spec": policy}
            attachments.append(Attachment(NETWORK_POLICY, manifest))
        return attachments

    @property
    def _name(self) -> str:
        return f"{self.blueprint.name}-svc"

    @cached_property
    def _variables(self) -> list[Manifest]:
        return [
            {"name": key, "valueFrom": {"configMapKeyRef": {"name": self._name, "key": key}}}
            for task in self.blueprint.tasks
            for key in _variable_names(task)
        ]


class Ssh(Plugin[SshArguments]):
    def edit(self, draft: Draft) -> None:
        path = self.arguments.ssh_key_file_path
        source = {
            "secretName": self._name,
            "items": [{"key": file, "path": f".ssh/{file}"} for file in _SSH_FILES],
            "defaultMode": 0o600 if path == "/root/.ssh" else 0o644,  # The files belong to root.
        }
        draft.add_volume({"name": self._name, "secret": source})
        draft.mount(draft.all_containers, {"name": self._name, "mountPath": path, "subPath": ".ssh"})

    def attachments(self) -> list[Attachment]:
        arguments = self.arguments
        entries = [
            f"Host {host.partition('.')[0]}\n  HostName {host}\n  Port {arguments.ssh_port}\n"
            for task in self.blueprint.tasks
            for host in self.hosts(task)
        ]
        config = {
            "config": _encoded("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n" + "".join(entries))
        }
        data = config | key_files(arguments.ssh_private_key, arguments.ssh_public_key)
        secret = {"metadata": self.blueprint.metadata(self._name), "data": data}
        return [Attachment(SECRET, secret, {"data": config}, needs_key_pair=not arguments.ssh_private_key)]

    @property
    def _name(self) -> str:
        return f"{self.blueprint.name}-ssh"


def key_files(private_key: str, public_key: str) -> dict[str, str]:
    """The entries of the ssh plugin's Secret that hold the key pair."""
    public = _encoded(public_key)
    return {"id_rsa": _encoded(private_key), "id_rsa.pub": public, "authorized_keys": public}


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _variable_names(task: str) -> tuple[str, str]:
    stem = f"VC_{task.replace('-', '_').upper()}"
    return f"{stem}_HOSTS", f"{stem}_NUM"
