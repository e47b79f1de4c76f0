"""The CustomResourceDefinitions, generated from the structs so that the two cannot drift apart."""

from collections.abc import Sequence

from msgspec import inspect

from volcano_core.objects.kinds import (
    COLOCATION_CONFIGURATION,
    COMMAND,
    CRON_JOB,
    HYPER_NODE,
    JOB,
    JOB_FLOW,
    JOB_TEMPLATE,
    NAMESPACE_QUEUE,
    NODE_SHARD,
    NUMA_TOPOLOGY,
    POD_GROUP,
    QUEUE,
    Kind,
)
from volcano_core.objects.meta import Manifest, Object, ObjectMeta

_NUMBER = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))"
_QUANTITY_PATTERN = rf"^{_NUMBER}(([KMGTPE]i)|[numkMGTPE]|([eE]{_NUMBER}))?$"
_INT32_MAX = 2**31 - 1


def definitions() -> list[Manifest]:
    age = _column("AGE", ".metadata.creationTimestamp", "date")
    running = _column("RUNNINGS", ".status.running", "integer")
    queue = _column("QUEUE", ".spec.queue") | {"priority": 1}
    parent = _column("PARENT", ".spec.parent")
    job_columns = [
        _column("STATUS", ".status.state.phase"),
        _column("minAvailable", ".status.minAvailable", "integer"),
    ]
    group_columns = [_column("STATUS", ".status.phase"), _column("minMember", ".spec.minMember", "integer")]
    tiers = [_column("Tier", ".spec.tier"), _column("TierName", ".spec.tierName")]
    return [
        _definition(JOB, ["vcjob", "vj"], [*job_columns, running, age, queue]),
        _definition(POD_GROUP, ["pg", "podgroup-v1beta1"], [*group_columns, running, age, queue]),
        _definition(QUEUE, ["q", "queue-v1beta1"], [parent]),
        _definition(NAMESPACE_QUEUE, ["nq"], [parent, _column("STATE", ".status.state"), age]),
        _definition(COMMAND),
        _definition(COLOCATION_CONFIGURATION),
        _definition(HYPER_NODE, ["hn"], [*tiers, _column("NodeCount", ".status.nodeCount", "integer"), age]),
        _definition(NUMA_TOPOLOGY, ["numatopo"]),
        _definition(NODE_SHARD, ["nsh"], [age]),
        _definition(CRON_JOB, ["cronvcjob", "cronvj"]),
        _definition(JOB_TEMPLATE, ["jt"]),
        _definition(JOB_FLOW, ["jf"], [_column("Status", ".status.state.phase"), age]),
    ]


def _column(name: str, path: str, type: str = "string") -> Manifest:
    return {"name": name, "jsonPath": path, "type": type}


def _definition(
    kind: Kind[Object], short_names: Sequence[str] = (), columns: Sequence[Manifest] = ()
) -> Manifest:
    group, version = kind.api_version.split("/")
    schema = _schema(inspect.type_info(kind.type))
    schema["properties"] |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}
    names = _present(
        kind=kind.name,
        listKind=f"{kind.name}List",
        plural=kind.plural,
        singular=kind.name.lower(),
        shortNames=list(short_names) or None,
    )
    served = _present(
        name=version,
        served=True,
        storage=True,
        # Copies, or a YAML dump would write the shared columns as aliases.
        additionalPrinterColumns=[dict(column) for column in columns] or None,
        subresources={"status": {}} if kind.has_status else None,
        schema={"openAPIV3Schema": schema},
    )
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # Deleting a CRD deletes every object of its kind, which uninstalling a chart must never do.
        "metadata": {"name": f"{kind.plural}.{group}", "annotations": {"helm.sh/resource-policy": "keep"}},
        "spec": {
            "group": group,
            "names": names,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [served],
        },
    }


def _schema(node: inspect.Type) -> Manifest:
    """Kubernetes wants a structural schema: no references, and a type at every level."""
    match node:
        case inspect.Metadata():
            extra = node.extra_json_schema or {}
            copied = {key: list(value) if isinstance(value, list) else value for key, value in extra.items()}
            return _schema(node.type) | copied
        case inspect.StructType() if node.cls is ObjectMeta:
            return {"type": "object"}
        case inspect.StructType():
            return _present(
                type="object",
                properties={field.encode_name: _field_schema(field) for field in node.fields},
                required=[field.encode_name for field in node.fields if field.required] or None,
            )
        case inspect.DictType(value_type=inspect.AnyType()):
            # The API server checks a pod template when the pod is made; here that would only cost time.
            return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        case inspect.DictType():
            values = _schema(node.value_type)
            if isinstance(node.value_type, inspect.UnionType) and node.value_type.includes_none:
                values["nullable"] = True  # Or the key would be dropped along with its null.
            return {"type": "object", "additionalProperties": values}
        case inspect.ListType():
            return _present(
                type="array",
                items=_schema(node.item_type),
                minItems=node.min_length,
                maxItems=node.max_length,
            )
        case inspect.UnionType():
            options = [option for option in node.types if not isinstance(option, inspect.NoneType)]
            return _schema(options[0]) if len(options) == 1 else _quantity_schema()
        case inspect.StrType():
            return _present(
                type="string", minLength=node.min_length, maxLength=node.max_length, pattern=node.pattern
            )
        case inspect.IntType():
            width = "int32" if node.le is not None and node.le <= _INT32_MAX else "int64"
            return _present(type="integer", format=width, minimum=node.ge, maximum=node.le)
        case inspect.LiteralType():
            return {"type": "string", "enum": list(node.values)}
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.DateTimeType():
            return {"type": "string", "format": "date-time"}
    raise TypeError(f"no schema for {node}")


def _field_schema(field: inspect.Field) -> Manifest:
    schema = _schema(field.type)
    if isinstance(field.default, str | int) and field.default:
        schema["default"] = field.default
    return schema


def _quantity_schema() -> Manifest:
    return {
        "anyOf": [{"type": "integer"}, {"type": "string"}],
        "pattern": _QUANTITY_PATTERN,
        "x-kubernetes-int-or-string": True,
    }


def _present(**values: object) -> Manifest:
    return {key: value for key, value in values.items() if value is not None}
