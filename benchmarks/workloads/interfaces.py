"""What users do, through each interface, on small and large inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from playwright.sync_api import Error as BrowserError
from websockets.sync.client import connect

from benchmarks import manifests
from benchmarks.client import Client, RefusedError
from benchmarks.contenders import Contender, Setup, apart, launch
from benchmarks.interfaces import ways
from benchmarks.interfaces.pages import page_times
from benchmarks.interfaces.user import Action, Size, Times, User, finished_job
from benchmarks.interfaces.ways import COMMAND_LINE, KUBECTL, PAGE, PYTHON, REST, SOCKET, Ways
from benchmarks.report import Report, Target, progress, ratio
from benchmarks.testbed import Testbed, restored, snapshot
from benchmarks.trial import Run, TrialError
from tests.support.product import Product
from volcano_client import Client as PythonClient
from volcano_client import ClientError
from volcano_core.cluster.processes import ServerError
from volcano_core.objects.kinds import NAMESPACE

_NODES = 100
_QUEUES = 20
_ONE, _APART, _UPSTREAM = "one process", "apart", "upstream"
_INTERFACES = (KUBECTL, REST, SOCKET, PYTHON, COMMAND_LINE, PAGE)


def each_action(run: Run) -> Report:
    small, large = sizes = Size("small", 20, 2), Size("large", run.scaled(3000), run.scaled(500))
    objects = [
        *manifests.cluster(max(_NODES, run.scaled(_NODES))),
        *(manifests.queue(f"team-{number}") for number in range(_QUEUES)),
        *(manifests.of_kind(NAMESPACE, size.name) for size in sizes),
        *(finished_job(size.name, number) for size in sizes for number in range(size.jobs)),
    ]
    data, results = snapshot("interfaces", objects), {}
    sites: dict[str, Callable[[Run, Sequence[Size], Testbed], Times]] = {}
    if Contender.PRODUCT in run.contenders:
        sites |= {_ONE: _in_one_process, _APART: _apart}
    if Contender.UPSTREAM in run.contenders:
        sites[_UPSTREAM] = _upstream
    for site, measure in sites.items():
        progress(f"interfaces, {site}")
        try:
            with restored(data) as bed:
                results[site] = measure(run, sizes, bed)
        except (TrialError, ServerError, RefusedError, ClientError, BrowserError, TimeoutError) as error:
            run.failures.append(f"interfaces, {site}: {error!r}")
    rows = [
        (action, interface, *cells)
        for action in Action
        for interface in _INTERFACES
        if any(
            cells := [each.get((action, interface, size.name)) for each in results.values() for size in sizes]
        )
    ]
    return Report(
        "Each action through each interface, in ms",
        ("Action", "Through", *(title for site in results for title in (f"{site}, small", "large"))),
        rows,
        _targets(results),
        [
            f"Small is a job of {small.pods} pods, or a list of {small.jobs} jobs; "
            f"large is {large.pods:,} pods, or {large.jobs:,} jobs. Upstream's command line is `vcctl`."
        ],
    )


def _targets(results: Mapping[str, Times]) -> list[Target]:
    ours = [results[site] for site in (_ONE, _APART) if site in results]

    def least_lead(actions: Iterable[Action], interface: str) -> float | None:
        leads = [
            ratio(theirs, times.get(key))
            for key, theirs in results.get(_UPSTREAM, {}).items()
            for times in ours
            if key[0] in actions and key[1] == interface
        ]
        return min(filter(None, leads), default=None)

    pages = [ms for times in ours for (_, interface, _), ms in times.items() if interface == PAGE]
    changes, reads = (Action.SUBMIT, Action.END), (Action.LIST, Action.READ)
    return [
        Target("submitting, times as fast as upstream", "at least", 2, least_lead(changes[:1], KUBECTL)),
        Target("ending, times as fast as upstream", "at least", 2, least_lead(changes[1:], KUBECTL)),
        Target("reading, times as fast as `vcctl`", "at least", 2, least_lead(reads, COMMAND_LINE)),
        Target("the slowest page, ms", "under", 1000, max(pages, default=None)),
    ]


def _in_one_process(run: Run, sizes: Sequence[Size], bed: Testbed) -> Times:
    with launch(Contender.PRODUCT, bed.control_plane, None, Setup(webhooks=True)) as launched:
        assert launched.product
        launched.product.wait_until_ready()
        return _product(run, sizes, bed, launched.product)


def _apart(run: Run, sizes: Sequence[Size], bed: Testbed) -> Times:
    with apart(bed.control_plane, webhooks=True) as (processes, _):
        return _product(run, sizes, bed, processes["web"])


def _product(run: Run, sizes: Sequence[Size], bed: Testbed, web: Product) -> Times:
    token, user = web.token("administrator", admin=True), User(bed, run.timeout)
    link = web.command("sign-in-link", "administrator", "--url", web.url).strip()
    with Client(web.url, token) as bare, PythonClient(web.url, token, manifests.NAMESPACE) as python:
        interfaces = {
            KUBECTL: ways.kubectl(bed.control_plane),
            REST: ways.rest(bare),
            PYTHON: ways.python(python),
            COMMAND_LINE: ways.command_line(web.url, token),
        }
        _change(run, sizes, bed, user, interfaces)
        address = f"ws{web.url.removeprefix('http')}/ws/v1/live/"
        with connect(address, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None) as socket:
            user.watch_queue(socket, interfaces[REST], sizes[0])
            for size in sizes:
                user.watch_jobs(socket, interfaces[REST], size)
        _look(sizes, bed, user, interfaces)
    return user.times | page_times(web.url, link, sizes)


def _upstream(run: Run, sizes: Sequence[Size], bed: Testbed) -> Times:
    assert run.upstream
    interfaces, user = {KUBECTL: ways.kubectl(bed.control_plane)}, User(bed, run.timeout)
    if (vcctl := run.upstream / "vcctl").exists():
        interfaces[COMMAND_LINE] = ways.vcctl(vcctl, bed.control_plane)
    with launch(Contender.UPSTREAM, bed.control_plane, run.upstream, Setup()):
        _change(run, sizes, bed, user, interfaces)
        _look(sizes, bed, user, interfaces)
    return user.times


def _change(
    run: Run, sizes: Sequence[Size], bed: Testbed, user: User, interfaces: Mapping[str, Ways]
) -> None:
    user.warm_up(interfaces[KUBECTL])
    bed.observer.wait_until_quiet(run.timeout)
    for interface, its_ways in interfaces.items():
        user.manage_queues(interface, its_ways, sizes[0])
    for size in sizes:
        for interface, its_ways in interfaces.items():
            user.submit_and_end(interface, its_ways, size)


def _look(sizes: Sequence[Size], bed: Testbed, user: User, interfaces: Mapping[str, Ways]) -> None:
    """After the changes, since upstream tries waiting pods again in every cycle."""
    waiting = {size: user.leave_waiting(size) for size in sizes}
    bed.observer.wait_until_quiet(10)
    for size, job in waiting.items():
        for interface, its_ways in interfaces.items():
            user.look(interface, its_ways, size, job)
