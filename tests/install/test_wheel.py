"""The wheel, unpacked away from the checkout, runs a job and serves its pages."""

import gzip
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import requests

from tests.support.product import Product
from tests.web.manifests import eventually, job

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_a_job_and_serves_the_pages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, env={"VOLCANO_WEB_FRONT_END_BUILT": "1"}, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    # Each package comes whole from the first folder that has it, so the checkout supplies nothing.
    assert {"apps", "volcano_client", "volcano_core", "volcano_web"} <= {
        each.parent.name for each in tmp_path.glob("installed/*/__init__.py")
    }
    with (
        Product("--empty", env={"PYTHONPATH": str(tmp_path / "installed")}) as product,
        requests.Session() as browser,
    ):
        link = re.search(r"http\S+/accounts/\S+", product.output)[0]
        browser.post(link, {"csrfmiddlewaretoken": browser.get(link).cookies["csrftoken"]})
        page = browser.get(product.url)
        script = re.search(r'src="(/static/assets/\S+\.js)"', page.text)[1]
        served = tmp_path / "installed/volcano_web/frontend/dist" / script.removeprefix("/static/")
        compressed = served.with_suffix(".js.gz")
        assert gzip.decompress(compressed.read_bytes()) == served.read_bytes()
        compressed.write_bytes(gzip.compress(b"// From the wheel."))
        assert browser.get(product.url + script).text == "// From the wheel."

        browser.headers["Authorization"] = f"Bearer {product.token('admin')}"
        jobs = f"{product.url}/api/v1/namespaces/default/jobs/"
        assert browser.post(jobs, json=job(queue="default", replicas=2, command="true")).status_code == 201
        eventually(lambda: browser.get(f"{jobs}train/").json()["summary"]["phase"] == "Completed")
