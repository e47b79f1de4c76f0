"""Topology rules for gangs whose pods need claims or vGPUs."""

import random

import pytest
from msgspec.structs import replace

from tests.engine import test_shared_cards as cards
from tests.engine.claims import Yard, exactly, naming
from tests.engine.fabric import FabricWorld
from tests.engine.world import configuration
from volcano_core.engine.placing.placement import Placer
from volcano_core.objects.podgroups import NetworkTopology, PodGroup

_PLUGINS = ("network-topology-aware", {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable": True}})


class Floor(Yard):
    """Each pod takes a whole GPU, in one of three ways. All racks are under one spine."""

    hypernode = FabricWorld.hypernode

    def __init__(self, way, racks):
        super().__init__(configuration("allocate, preempt", "priority", "gang", *_PLUGINS))
        self.way = way
        for rack, counts in enumerate(racks):
            names = [f"n{rack}.{index}" for index in range(len(counts))]
            for name, count in zip(names, counts, strict=True):
                if way == "vGPUs":
                    cards.vgpu_node(self, name, *(cards.card(f"{name}-{n}") for n in range(count)))
                else:
                    self.gpus(name, count)
            self.hypernode(f"r{rack}", 1, *names)
        self.hypernode("spine", 2, *(f"r{rack}" for rack in range(len(racks))))

    def gang(self, name, pods, tier, priority=""):
        if self.way == "vGPUs":
            container = {"name": "main", "resources": {"limits": cards.vgpu(memory=16000)}}
            self.job(name, pods, None, priority=priority, containers=[container])
        elif self.way == "templates":
            self.templated(name, pods, exactly(), priority=priority)
        else:
            self.group(name, pods, priorityClassName=priority)
            for member in (f"{name}-{index}" for index in range(pods)):
                self.claim(member, exactly())
                self.pod(member, name, resourceClaims=naming(member))
        group = self.objects[PodGroup, "default", name]
        rule = NetworkTopology(highest_tier_allowed=tier)
        self.put(replace(group, spec=replace(group.spec, network_topology=rule)))
        self.run()

    def racks(self, name):
        return {node.partition(".")[0] for node in self.spread(name)}


pytestmark = pytest.mark.parametrize("way", ["templates", "named claims", "vGPUs"])


def test_racks_with_too_few_devices_are_not_tried(way, monkeypatch):
    floor, put, trials = Floor(way, [(2, 2)] * 20 + [(4, 1)]), Placer.put, []
    monkeypatch.setattr(Placer, "put", lambda *arguments: trials.append(put(*arguments)))
    floor.gang("j", 5, 1)
    assert (floor.racks("j"), len(trials)) == ({"n20"}, 5)


def test_victims_are_sought_only_where_there_are_enough_devices(way):
    floor = Floor(way, [(2, 1)] * 10 + [(2, 2)])
    for index in range(34):
        floor.gang(f"low-{index}", 1, 2, "low")
    floor.gang("high", 4, 1, "high")
    assert (floor.racks("high"), floor.bound("high"), len(floor.evicted())) == ({"n10"}, 4, 4)


@pytest.mark.parametrize("seed", range(2))
def test_a_gang_waits_only_while_no_rack_has_its_devices(way, seed):
    chance = random.Random(seed)
    racks = [(chance.randint(1, 4), chance.randint(1, 4)) for _ in range(3)]
    floor, sizes = Floor(way, racks), {}
    for step in range(14):
        if sizes and chance.random() < 0.4:
            floor.delete(name := chance.choice(sorted(sizes)))
            del sizes[name]
        if chance.random() < 0.15:
            floor.restart()
        sizes[f"j{step}"] = chance.randint(1, 5)
        floor.gang(f"j{step}", sizes[f"j{step}"], 1)
        used = floor.spread()
        free = [[n - used.get(f"n{r}.{i}", 0) for i, n in enumerate(each)] for r, each in enumerate(racks)]
        assert min(map(min, free)) >= 0
        for name, size in sizes.items():
            waits = not floor.bound(name) and size > max(map(sum, free))
            assert waits or (floor.bound(name), len(floor.racks(name))) == (size, 1)
