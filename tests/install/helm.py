"""Helm, and a stand-in for the kubelet that runs a pod's command line on this machine."""

import base64
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import requests
import yaml

from volcano_core.cluster.processes import Server, free_ports
from volcano_core.cluster.programs import installed

CHART = Path(__file__).parents[2] / "deploy/chart"
HOME, RELEASE = "batch-system", "gpus"  # Not the usual ones, so that nothing can depend on those.


def helm_command(*arguments):
    return [installed("kubernetes-helm ==4.2.0") / "helm", *arguments]


def render(values=None, *flags):
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(values or {}, file)
        file.flush()
        command = helm_command("template", "volcano-web", CHART, "--values", file.name, *flags)
        return subprocess.run(command, capture_output=True, text=True)


def rendered(values=None):
    """By kind, and then by name."""
    result = render(values)
    assert result.returncode == 0, result.stderr
    objects = {}
    for each in filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader)):
        objects.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
    return objects


def secret(plane, name):
    data = plane.request("GET", f"/api/v1/namespaces/{HOME}/secrets/{name}").get("data", {})
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


class Pod:
    """With its environment and service account. Only its port, folder and token's place differ."""

    def __init__(self, plane, workload, folder, *, bound_to=None, instead=None):
        """`bound_to` is the pod that its token belongs to, and `instead` replaces arguments."""
        self._node = bound_to and bound_to["spec"]["nodeName"]
        self._instead = instead or {}
        spec = workload["spec"]["template"]["spec"]
        [self._container] = spec["containers"]
        self.name = self._container["name"]
        self._folder = Path(tempfile.mkdtemp(prefix=self.name, dir=folder))
        self._env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        for variable in self._container.get("env", []):
            self._env[variable["name"]] = self._value(plane, variable)
        self._env["VOLCANO_WEB_DATA_DIR"] = str(self._folder)
        self.kubeconfig = self._folder / "kubeconfig"
        config = json.loads(plane.kubeconfig.read_text())
        account = f"/api/v1/namespaces/{HOME}/serviceaccounts/{spec['serviceAccountName']}/token"
        owner = bound_to and {"apiVersion": "v1", "kind": "Pod", "name": bound_to["metadata"]["name"]}
        issued = plane.request("POST", account, {"spec": {"boundObjectRef": owner}})
        config["users"][0]["user"]["token"] = issued["status"]["token"]
        self.kubeconfig.write_text(
            json.dumps(config) if spec.get("automountServiceAccountToken", True) else ""
        )
        [self._port] = free_ports(1)
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        command = self._command(*map(self._expanded, self._container["args"]))
        self.server = Server(command, self._folder / "log", name=self.name, env=self._env)
        return self.server

    def wait_until_ready(self):
        for probe in ("startupProbe", "readinessProbe"):
            url = self.url + self._container[probe]["httpGet"]["path"]
            self.server.wait_until(lambda url=url: requests.get(url, timeout=5).ok)

    def execute(self, *arguments):
        return subprocess.run(self._command(*arguments), env=self._env, capture_output=True, text=True)

    def log(self):
        return [json.loads(line) for line in self.server.log.read_text().splitlines()]

    def _command(self, *arguments):
        here = {"--in-cluster": f"--kubeconfig={self.kubeconfig}", "--port=8000": f"--port={self._port}"}
        here |= self._instead
        return [*self._container["command"], *(here.get(each, each) for each in arguments)]

    def _expanded(self, text):
        return re.sub(r"\$\((\w+)\)", lambda match: self._env[match[1]], text)

    def _value(self, plane, variable):
        match variable:
            case {"value": value}:
                return self._expanded(value)
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return secret(plane, name)[key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                return "127.0.0.1"
            case {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}:
                return self._node
        raise ValueError(variable)
