"""The arrays give the answers that Kubernetes' rules give, node by node."""

import random

import numpy as np
import pytest

from tests.engine import rules
from tests.engine.oracle import Oracle
from tests.engine.world import World, configuration
from volcano_core.engine.model.nodes import When
from volcano_core.objects.kubernetes import Namespace, Node

SCORERS = (
    "leastrequested", "mostrequested", "balancedresource", "nodeaffinity",
    "podaffinity", "tainttoleration", "imagelocality", "podtopologyspread",
)  # fmt: skip
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")
NAMESPACE_LABELS = {"default": {"team": "a"}, "other": {"team": "b"}}
IMAGES = {"app:latest": 900, "registry:5000/tool:latest": 400, "trainer:2": 3000}


class Scene:
    def __init__(self, seed, conf):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.world = world = World(conf)
        for name, labels in NAMESPACE_LABELS.items():
            world.create(Namespace, name, labels=labels)
            world.group("g", 99, namespace=name)  # Never complete, so its pods stay to be asked about.
        for index in range(8):
            self.add_node(f"n{index}")

    def several(self, make, chance=0.3):
        return [make() for _ in range(2) if self.random.random() < chance]

    def add_node(self, name):
        labels = {"zone": self.pick("abc"), "rack": self.pick("xy"), "cores": self.pick(["4", "16", "many"])}
        self.world.node(
            name,
            self.pick([8, 16, 24]),
            self.pick(["32Gi", "64Gi"]),
            self.pick([None, 8, 8]),
            pods=self.pick([2, 110, 110, 110]),
            unschedulable=self.random.random() < 0.1,
            labels={key: value for key, value in labels.items() if self.random.random() < 0.85},
            taints=[
                rules.taint(key, self.pick(EFFECTS), self.pick("12")) for key in "tu" if self.pick([0, 0, 1])
            ],
            images=[
                {"names": [name], "sizeBytes": n * 2**20} for name, n in IMAGES.items() if self.pick([0, 1])
            ],
        )

    def node_term(self):
        return self.pick(
            [
                rules.where("zone", self.pick(["In", "NotIn"]), *self.random.sample("abc", 2)),
                rules.where("rack", self.pick(["Exists", "DoesNotExist"])),
                rules.where("cores", self.pick(["Gt", "Lt"]), "8"),
                {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}]},
                {},
            ]
        )

    def pod_selector(self):
        named = {"matchLabels": {"app": self.pick(["web", "db"])}}
        others = [rules.where("app", "NotIn", "web"), rules.where("app", "In", "web", "db"), {}, None]
        return self.pick([named, named, self.pick(others)])

    def pod_term(self):
        scope = self.pick(
            [
                {},
                {},
                {"namespaces": ["other"]},
                {"namespaceSelector": self.pick([{}, {"matchLabels": {"team": "b"}}])},
            ]
        )
        return {
            "topologyKey": self.pick([rules.HOST, "zone", "rack"]),
            "labelSelector": self.pod_selector(),
            **scope,
        }

    def pod_affinity(self, chance):
        return {
            rules.REQUIRED: self.several(self.pod_term, chance),
            rules.PREFERRED: self.several(
                lambda: {"weight": self.pick([1, 30]), "podAffinityTerm": self.pod_term()}
            ),
        }

    def spread(self):
        return {
            "topologyKey": self.pick([rules.HOST, "zone", "rack"]),
            "labelSelector": self.pod_selector(),
            "maxSkew": self.pick([1, 1, 2]),
            "minDomains": self.pick([1, 1, 3]),
            "matchLabelKeys": self.pick([[], ["version"]]),
            "whenUnsatisfiable": self.pick(["DoNotSchedule", "ScheduleAnyway"]),
            "nodeAffinityPolicy": self.pick(["Honor", "Ignore"]),
            "nodeTaintsPolicy": self.pick(["Honor", "Ignore"]),
        }

    def toleration(self):
        how = self.pick(
            [{"operator": "Exists"}, {"key": "t", "operator": "Exists"}, {"key": "u", "value": "1"}]
        )
        return how | self.pick([{}, {"effect": self.pick(EFFECTS)}])

    def port(self):
        address = self.pick(["", "0.0.0.0", "10.0.0.1", "10.0.0.2"])
        return {"hostPort": 80, "protocol": self.pick(["TCP", "TCP", "UDP"]), "hostIP": address}

    def add_pod(self, name, node=""):
        requests = {"cpu": self.pick([1, 2]), "memory": self.pick(["1Gi", "4Gi"])}
        requests |= self.pick([{}, {}, {"nvidia.com/gpu": self.pick([1, 2])}])
        image = self.pick(["app", "registry:5000/tool", "trainer:2", "trainer"])
        container = {
            "image": image,
            "resources": {"requests": requests},
            "ports": self.several(self.port, 0.15),
        }
        node_affinity = rules.liking_nodes(*self.several(lambda: (self.pick([1, 7]), self.node_term()), 0.5))
        if terms := self.several(self.node_term, 0.15):
            node_affinity["nodeAffinity"] |= rules.on_nodes(*terms)["nodeAffinity"]
        return self.world.pod(
            name,
            "g",
            namespace=self.pick(["default", "default", "other"]),
            nodeName=node,
            containers=[container],
            labels={"app": self.pick(["web", "db", "cache"]), "version": self.pick("12")},
            nodeSelector=self.pick([{}] * 6 + [{"rack": "x"}]),
            tolerations=self.several(self.toleration, 0.5),
            affinity={
                **node_affinity,
                "podAffinity": self.pod_affinity(0.15),
                "podAntiAffinity": self.pod_affinity(0.06),
            },
            topologySpreadConstraints=self.several(self.spread, 0.4),
        )

    def questions(self, terminating):
        """Waiting pods, asked about again and again while others come and go."""
        world = self.world
        asking = [self.add_pod(f"asking-{index}") for index in range(6)]
        for round in range(3):
            for index in range(4):
                self.add_pod(f"placed-{round}-{index}", f"n{self.random.randrange(8)}")
            self.pick([world.remove, world.terminate] if terminating else [world.remove])(
                self.pick(world.live())
            )
            if self.pick([0, 0, 1]):
                self.add_node(f"n{self.random.randrange(8)}")
            world.engine.catch_up(world.now)
            nodes = sorted(world.all(Node), key=lambda node: node.metadata.name)
            oracle = Oracle(nodes, [pod for pod in world.pods() if pod.spec.node_name], NAMESPACE_LABELS)
            for pod in asking:
                task = world.engine.state.tasks[pod.metadata.uid]
                yield oracle, pod, task, world.engine.dispatch.ranker(task.queue)


@pytest.mark.parametrize("seed", range(60))
def test_filters(seed):
    for oracle, pod, task, ranker in Scene(seed, None).questions(terminating=True):
        expected = [oracle.allows(pod, node) for node in oracle.nodes]
        assert np.isfinite(ranker.scores(task, When.NOW)).tolist() == expected
        # Each node that is refused is accounted for.
        assert sum(each.nodes for each in ranker.rejections(task, When.NOW)) >= expected.count(False)


@pytest.mark.parametrize("scorer", SCORERS)
def test_scores(scorer):
    arguments = {f"{name}.weight": 3 * (name == scorer) for name in SCORERS}
    conf = configuration("allocate", "gang", "predicates", {"name": "nodeorder", "arguments": arguments})
    decisive = 0
    for seed in range(12):
        for oracle, pod, task, ranker in Scene(seed, conf).questions(terminating=False):
            scores = ranker.ranked(task, When.NOW)
            rows = np.flatnonzero(np.isfinite(scores))
            if len(rows) > 1:
                expected = 3 * np.array(oracle.scores(scorer, pod, [oracle.nodes[row] for row in rows]))
                # What all nodes get alike decides nothing, and the engine may leave it out.
                assert scores[rows] - scores[rows[0]] == pytest.approx(expected - expected[0], abs=1e-6)
                decisive += np.ptp(expected) > 0
    assert decisive >= 10
