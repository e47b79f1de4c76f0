"""Keeps spot nodes for the pods that can bear losing them, and sends those pods there first."""

from volcano_core.plugin_api import Arguments, Nodes, Pod, SchedulerPlugin

CHECKPOINTS = "example.com/checkpoints"


class SpotNodes(SchedulerPlugin):
    def __init__(self, arguments: Arguments):
        self.label = arguments.text("spot.label", "karpenter.sh/capacity-type")
        self.weight = arguments.number("spot.weight", 5)

    def filter(self, pod: Pod, nodes: Nodes):
        """For each reason, the nodes that it refuses."""
        if pod.metadata.annotations.get(CHECKPOINTS) == "true":
            return None
        return {"spot capacity, which is for jobs that write checkpoints": self.spot(nodes)}

    def score(self, pod: Pod, nodes: Nodes):
        """Points for each node. Most built-in scores run from 0 to 100."""
        return self.spot(nodes) * 100 * self.weight

    def spot(self, nodes: Nodes):
        return nodes.label(self.label) == "spot"
