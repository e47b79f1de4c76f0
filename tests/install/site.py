"""A real API server that records what it forbids, for Helm to install the chart on."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import requests

from tests.install.helm import CHART, HOME, RELEASE, Pod, helm_command, secret
from tests.support import servers
from volcano_core.cluster.processes import Server

CORE, APPS = f"/api/v1/namespaces/{HOME}", f"/apis/apps/v1/namespaces/{HOME}"
JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/team/jobs"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
DISCOVERY = """
networkTopologyDiscovery:
- source: label
  enabled: true
  config: {networkTopologyTypes: {net: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
"""
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


class Site(SimpleNamespace):
    def helm(self, *arguments):
        command = helm_command(*arguments, f"--kubeconfig={self.plane.kubeconfig}", f"--namespace={HOME}")
        return Server(command, self.folder / "helm.log")

    def install(self, verb):
        """Runs the hook's Job, as a cluster would."""
        jobs = f"/apis/batch/v1/namespaces/{HOME}/jobs"
        with self.helm(verb, RELEASE, CHART, f"--values={self.folder / 'values.json'}") as helm:
            helm.wait_until(lambda: self.plane.request("GET", jobs)["items"])
            with Pod(self.plane, self.plane.request("GET", jobs)["items"][0], self.folder).start() as hook:
                assert hook.process.wait(60) == 0, hook.log_tail()
            now = "2030-01-01T00:00:00Z"
            conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
            status = {"conditions": conditions, "startTime": now, "completionTime": now}
            self.plane.send("PATCH", f"{jobs}/volcano-web-keys/status", {"status": status})
            assert helm.process.wait(120) == 0, helm.log_tail()

    def route_webhooks(self):
        """No proxy routes a Service here, so the API server is sent to loopback."""
        service = {"spec": {"type": "ExternalName", "externalName": "localhost"}}
        self.plane.send("PATCH", f"{CORE}/services/volcano-web-webhooks", service)

    def api(self, path, body=None, method=None):
        response = requests.request(
            method or ("GET" if body is None else "POST"),
            f"{self.pods['web'].url}/api/v1/{path}",
            json=body,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=30,
        )
        assert response.ok, (path, response.text)
        return response.json() if "json" in response.headers.get("Content-Type", "") else response.text

    def phase(self, name):
        return self.api(f"namespaces/team/jobs/{name}/")["summary"]["phase"]

    def metrics(self, component):
        headers = {"Authorization": f"Bearer {secret(self.plane, 'volcano-web-keys')['metricsToken']}"}
        return requests.get(f"{self.pods[component].url}/metrics", headers=headers, timeout=30).text

    def doctor(self, home=HOME):
        command = [
            Path(sys.executable).with_name("volcano-web"),
            "doctor",
            f"--kubeconfig={self.plane.kubeconfig}",
        ]
        return subprocess.run(command, env={"VOLCANO_WEB_NAMESPACE": home}, capture_output=True, text=True)

    def forbidden(self):
        events = [json.loads(line) for line in (self.folder / "audit.log").read_text().splitlines()]
        assert events
        return {
            (each["user"]["username"].rpartition(":")[2], each["verb"], each["requestURI"].partition("?")[0])
            for each in events
            if each.get("responseStatus", {}).get("code") == 403
            and not re.search(
                "/deployments|/daemonsets|webhookconfigurations.limit=\\d+$", each["requestURI"]
            )  # The doctor's.
        }


@contextmanager
def empty_site():
    with servers.scratch_folder() as folder:
        (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        flags = [
            f"--audit-policy-file={folder / 'audit.json'}",
            f"--audit-log-path={folder / 'audit.log'}",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        ]
        with servers.temporary_control_plane(crds=False, api_server_flags=flags) as plane:
            plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": HOME, "labels": RESTRICTED}})
            yield Site(plane=plane, folder=folder)
