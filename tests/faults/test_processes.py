"""Faults on real processes, one after another in one installation. Each test ends with the invariants."""

import itertools
import signal
import time
from contextlib import ExitStack

import psycopg
import pytest
import redis
import requests
from celery import Celery

from tests.faults.disks import leave_room
from tests.faults.installation import (
    DECIDERS,
    HELD,
    PLATFORM,
    STREAM,
    WEBS,
    Installation,
    seconds_between,
    until,
)
from tests.faults.proxy import Call, Mishap
from tests.support.receivers import Webhook, receiving
from tests.web.manifests import job, queue
from tests.web.sockets import open_socket, receive_until

pytestmark = pytest.mark.timeout(400)
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def site():
    with ExitStack() as stack:
        yield Installation(stack)


@pytest.fixture(scope="module")
def chat():
    with receiving(Webhook) as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def sound_network(site):
    yield
    site.proxy.meddle = lambda call: None


def subscribe(site, chat, name):
    target = {"name": name, "url": f"json://127.0.0.1:{chat.port}/{name}", "tenants": [STREAM]}
    site.api("notifications/targets/", target)
    wish = {"tenant": STREAM, "scope": "all", "events": ["start", "end"], "target": name}
    site.api("notifications/subscriptions/", wish)


def told(chat, name):
    return sum(address == f"/{name}" for address, _, _ in chat.received)


def submit(site, name, **options):
    gang = job(name, STREAM, replicas=2, command="sleep 1", pod={"nodeSelector": {"pool": STREAM}})
    reply = site.call(f"namespaces/{STREAM}/jobs/", gang, **options)
    if reply.ok:
        site.acknowledged.append(name)
    return reply


def assert_scheduling_goes_on(site, name):
    site.add_node(name, gpus=2, pool=name)
    site.hold(name, 2)
    site.wait_for_phase(name)


def assert_alerts_would_see(site, **stores):
    for store, up in stores.items():
        series = f'volcano_web_store_up{{store="{store}"}}'
        until(lambda: site.metric("web-a", series) == up)  # noqa: B023


def assert_hears_of_a_change(site, socket):
    """The socket is on the second web process, and the change goes through the first."""

    def hinted():  # Only a hint tells of policies. The socket's process may not be listening yet.
        site.api(f"policies/p{next(NUMBERS)}/", {"tiers": [{"plugins": [{"name": "binpack"}]}]}, "PUT")
        return "policies" in receive_until(socket, "changed")[-1]["topics"]

    until(hinted)


def test_replicas_act_as_one(site, chat):
    subscribe(site, chat, "once")
    first, second = (site.processes[name].url for name in WEBS)
    assert site.browser.get(f"{second}/api/v1/me/").json()["username"] == "admin"
    spare = site.api("tokens/", {"name": "spare"}, web="web-b")
    as_spare = {"Authorization": f"Bearer {spare['token']}"}
    assert site.call("me/", **as_spare).status_code == 200
    site.api(f"tokens/{spare['id']}/", method="DELETE", web="web-b")
    assert site.call("me/", **as_spare).status_code == 401
    with open_socket(second, site.token) as socket:
        assert_hears_of_a_change(site, socket)

    def is_throttled(url):
        with requests.Session() as browser:
            csrf = browser.get(f"{url}/accounts/login/").cookies["csrftoken"]
            form = {"login": "admin", "password": "mistyped", "csrfmiddlewaretoken": csrf}
            return "Too many" in browser.post(f"{url}/accounts/login/", form).text

    assert [is_throttled(url) for url in (first, second) * 3] == [False] * 5 + [True]

    hasty = {"Authorization": f"Bearer {site.processes['web-a'].token('hasty')}"}
    with psycopg.connect(site.database.url) as database, redis.Redis.from_url(site.redis_url) as client:
        [(user,)] = database.execute("SELECT id FROM auth_user WHERE username = 'hasty'")
        client.set(f"volcano-web:requests:{user}", "", ex=3600)  # As if a third had served too many.
    for web in WEBS:
        assert any(site.call("me/", web=web, **hasty).status_code == 429 for _ in range(200))

    with Celery(broker=site.redis_url, set_as_current=False) as broker:

        def sent_when_both_workers_are_asked():
            for _ in range(4):
                broker.send_task("apps.notifications.tasks.send_due")
            return told(chat, "once")

        until(sent_when_both_workers_are_asked)
    site.check()  # With two projectors.
    assert told(chat, "once") == 1


def test_a_leader_is_killed_in_the_middle_of_a_gang(site):
    leader, standby = site.leader_and_standby()
    binds = itertools.count()
    site.proxy.meddle = lambda call: (
        Mishap.NEVER_ARRIVES if call.caller == leader and call.binds("half") and next(binds) >= 2 else None
    )
    site.add_node("half", gpus=4, pool="half")
    site.hold("half", 4)
    until(lambda: len(site.places("half")) == 2)
    site.hold("rival", 2, pool="half")
    since = len(site.proxy.calls)
    site.kill(leader)
    site.wait_for_phase("half")
    assert (len(site.places("half")), site.places("rival")) == (4, [])
    assert (Call(standby, "GET", "/api/v1/pods"), None) not in site.proxy.calls[since:]  # It was warm.
    site.start(leader)
    site.check()


def test_a_leader_that_was_paused_past_its_lease_writes_nothing(site):
    leader, standby = site.leader_and_standby()
    site.proxy.meddle = lambda call: (
        Mishap.THROTTLED if call.caller == leader and call.binds("late") else None
    )
    site.add_node("late", gpus=2, pool="late")
    site.hold("late", 2)
    until(lambda: sum(call.binds("late") for call, _ in site.proxy.calls) >= 2)
    time.sleep(0.2)  # Into its wait before the next try.
    site.signal(leader, signal.SIGSTOP)
    try:
        site.wait_for_phase("late")
        site.wait_until_it_leads_all(standby)
        since = len(site.proxy.calls)
    finally:
        site.signal(leader, signal.SIGCONT)
    site.check()
    assert [call for call in site.proxy.writes(leader, since) if call.binds("late")] == []


def test_a_standby_whose_watch_has_died_takes_over_after_a_clean_stop(site):
    leader, standby = site.leader_and_standby()
    site.add_node("unseen", gpus=2, pool="unseen")
    site.hold("waiting", 2, pool="afterwards")
    until(lambda: [bool(pod["status"].get("conditions")) for pod in site.pods_of("waiting")] == [True] * 2)
    site.proxy.silence_watches(lambda call: (call.caller, call.path) == (standby, "/api/v1/pods"))
    site.hold("unseen", 2)
    until(lambda: len(site.places("unseen")) == 2)
    site.plane.send("PATCH", "/api/v1/nodes/unseen", {"metadata": {"labels": {"pool": "afterwards"}}})
    since = len(site.proxy.calls)
    assert site.processes[leader].stop() == 0
    site.wait_until_it_leads_all(standby)
    site.start(leader)
    site.check()
    assert site.places("waiting") == []
    assert "DELETE" not in {
        call.method for call in site.proxy.writes(standby, since) if "/pods/" in call.path
    }


def test_the_api_server_throttles_loses_replies_and_expires_watches(site):
    seen = set()
    mishaps = itertools.cycle([Mishap.APPLIED_BUT_TIMED_OUT, Mishap.THROTTLED, Mishap.APPLIED_BUT_CUT_OFF])

    def once_for_each_write(call):
        first = call.is_write and call not in seen
        seen.add(call)
        return next(mishaps) if first else None

    site.api("queues/", queue("doomed"))
    site.proxy.meddle = lambda call: (
        Mishap.APPLIED_BUT_TIMED_OUT if call.caller == "web-a" and call.is_write else None
    )
    key = {"Idempotency-Key": "unanswered"}
    unanswered = submit(site, "unanswered", **key)
    assert (unanswered.status_code, "may or may not" in unanswered.text) == (503, True)
    site.proxy.meddle = once_for_each_write
    assert submit(site, "unanswered", web="web-b", **key).status_code in (201, 503)
    assert_scheduling_goes_on(site, "troubled")
    assert len({mishap for call, mishap in site.proxy.calls if call.caller in DECIDERS and mishap}) >= 3
    site.proxy.meddle = lambda call: None
    assert submit(site, "unanswered", **key).headers["Idempotent-Replayed"] == "true"

    site.proxy.silence_watches()
    site.plane.send("DELETE", "/apis/scheduling.volcano.sh/v1beta1/queues/doomed")
    assert submit(site, "unwatched").ok
    site.proxy.expire_watches()
    site.check()


def test_the_database_is_read_only(site):
    """As hosted ones become when their disk is nearly full."""

    def set_read_only(value):
        with psycopg.connect(site.database.url, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            connection.execute("SELECT pg_reload_conf()")

    set_read_only("on")
    try:
        [refusal] = until(lambda: [each for each in [submit(site, f"try{next(NUMBERS)}")] if not each.ok])
        assert (refusal.status_code, "cannot store" in refusal.text) == (503, True)
        assert_alerts_would_see(site, database=0, redis=1)
        assert_scheduling_goes_on(site, "read-only")
        until(lambda: "Changes are kept" in site.processes["projector"].output)
    finally:
        set_read_only("off")
    site.check()


def test_redis_is_flushed_then_down_and_the_database_is_full_then_down(site, chat):
    with open_socket(site.processes["web-b"].url, site.token) as socket:
        with redis.Redis.from_url(site.redis_url) as client:
            client.flushall()
        assert_hears_of_a_change(site, socket)
        site.redis.close()
        subscribe(site, chat, "despite-it-all")
        assert submit(site, "without-redis").ok

        with psycopg.connect(site.database.url) as connection:
            backends = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
        leave_room(0, site.database.server.process.pid, *backends)
        until(lambda: submit(site, f"try{next(NUMBERS)}").status_code == 503)
        site.database.server.stop()
        assert_alerts_would_see(site, database=0, redis=0)
        assert_scheduling_goes_on(site, "alone")
        until(lambda: "until Redis is back" in site.processes["beat"].output)
        site.database.start()
        site.start_redis()
        site.check()
        assert_alerts_would_see(site, database=1, redis=1)
        assert_hears_of_a_change(site, socket)


def test_the_api_server_restarts(site):
    assert submit(site, "interrupted").ok
    site.plane.api_server.stop()
    refused = submit(site, "refused")
    assert (refused.status_code, site.call("jobs/").status_code) == (503, 200)
    site.plane.start_api_server()
    assert_scheduling_goes_on(site, "restarted")
    site.check()


def test_a_node_is_lost_under_a_gang(site):
    for name in ("frail-1", "frail-2", "frail-3"):
        site.add_node(name, gpus=1, pool="frail")
    site.hold("frail", 2, policies=[{"event": "PodEvicted", "action": "RestartJob"}])
    site.wait_for_phase("frail")
    pod = site.pods_of("frail")[0]
    lost = pod["spec"]["nodeName"]
    site.plane.send("DELETE", f"/api/v1/nodes/{lost}")
    # What the cluster's garbage collector does about the pods of a node that is gone.
    site.plane.send(
        "DELETE", f"/api/v1/namespaces/{HELD}/pods/{pod['metadata']['name']}?gracePeriodSeconds=0"
    )
    until(lambda: site.places("frail") == sorted({"frail-1", "frail-2", "frail-3"} - {lost}))
    site.check()
    assert site.held_job("frail")["status"]["retryCount"] == 1


def test_every_other_process_is_killed_and_a_job_comes_and_goes_meanwhile(site, chat):
    until(lambda: told(chat, "despite-it-all"))  # Beat and the workers have found Redis again.
    site.kill(*PLATFORM)
    site.plane.send("POST", "/apis/scheduling.volcano.sh/v1beta1/queues", queue("unseen"))
    site.add_node("brief", gpus=3, pool="brief")
    site.hold("brief", 3, queue="unseen", policies=[{"event": "PodEvicted", "action": "AbortJob"}])
    site.wait_for_phase("brief")
    time.sleep(1)  # The cluster's times are whole seconds.
    site.plane.send("DELETE", f"/api/v1/namespaces/{HELD}/pods/brief-worker-0")
    until(lambda: not site.pods_of("brief"))
    site.start("web-a", "tasks-b")
    site.check()
    times = {
        each["status"]: each["lastTransitionTime"] for each in site.held_job("brief")["status"]["conditions"]
    }
    until(lambda: site.gpu_seconds(queue="unseen"))
    assert site.gpu_seconds(queue="unseen") == 3 * seconds_between(times["Running"], times["Aborting"])
    assert site.answers[201] and set(site.answers) <= {201, 503}
