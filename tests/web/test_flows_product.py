"""Flows in the running product, on a cluster that gets their definitions only later."""

from tests.support.product import Product
from tests.support.servers import temporary_control_plane
from tests.web.manifests import eventually, flow, job, job_template
from tests.web.test_product import Api
from volcano_core.objects.crds import definitions
from volcano_core.objects.kinds import JOB_MAKERS

HERE = "namespaces/default"


def test_the_product_runs_without_the_definitions_and_takes_them_up_when_they_come():
    optional = {kind.name for kind in JOB_MAKERS}
    with temporary_control_plane(crds=False) as cluster:
        cluster.define([crd for crd in definitions() if crd["spec"]["names"]["kind"] not in optional])
        with Product(
            "--kubeconfig", cluster.kubeconfig, "--components", "web,projector,controllers"
        ) as product:
            api, template = Api(product), job_template(of=job(queue="default"))
            api(f"{HERE}/jobs/", job(queue="default"))
            eventually(lambda: api(f"{HERE}/podgroups/")["results"])
            assert api(f"{HERE}/cronjobs/")["results"] == []
            assert api.send("POST", f"{HERE}/jobtemplates/", template).status_code == 404

            cluster.install_crds()
            api(f"{HERE}/jobtemplates/", template)
            api(f"{HERE}/jobflows/", flow())
            eventually(lambda: api(f"{HERE}/jobflows/release/")["status"].get("pendingJobs"))
            eventually(lambda: api("jobs/?search=release-train&submitter=admin")["results"])
            events = f"{HERE}/jobflows/release/events/"
            eventually(lambda: "Created" in [event["reason"] for event in api(events)["results"]])
