"""All that a scheduler plugin in another package should import. See docs/extending.md."""

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.plugins.public import Nodes, SchedulerPlugin
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod

__all__ = ["Arguments", "Nodes", "Pod", "PodGroup", "SchedulerPlugin"]
