"""Commands, which ask a controller to act on a job or a queue, whichever product runs it."""

from apps.common.gateway import gateway
from apps.tenants.audit import audited
from volcano_core.objects.kinds import COMMAND, Kind
from volcano_core.objects.meta import Object, ObjectMeta
from volcano_core.objects.writes import Create

_NAMESPACE_OUTSIDE_ANY = "default"


def send_command(username: str, kind: Kind[Object], about: ObjectMeta, verb: str, action: str) -> None:
    """`verb` is the user's word for it, which the audit log keeps."""
    with audited(username, verb, kind.name, about.namespace, about.name):
        gateway().apply(command_for(kind, about, verb, action))


def command_for(kind: Kind[Object], about: ObjectMeta, verb: str, action: str) -> Create:
    target = {"apiVersion": kind.api_version, "kind": kind.name, "name": about.name, "uid": about.uid}
    command = {
        "metadata": {
            "generateName": f"{about.name[:40].rstrip('.-')}-{verb}-",
            "namespace": about.namespace or _NAMESPACE_OUTSIDE_ANY,
            "ownerReferences": [target],
        },
        "action": action,
        "target": target,
    }
    return Create(COMMAND, command)
