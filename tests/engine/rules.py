"""Short ways to write a pod's placement rules."""

HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def term(key=HOST, app="web", **fields):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **fields}


def near(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def leaning(weight, term):
    """Towards the selected pods or, with a negative weight, away from them."""
    kind = "podAffinity" if weight > 0 else "podAntiAffinity"
    return {kind: {PREFERRED: [{"weight": abs(weight), "podAffinityTerm": term}]}}


def spread(key="zone", app="web", **fields):
    return {"maxSkew": 1, **term(key, app), **fields}


def where(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def on_nodes(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def liking_nodes(*weighted):
    return {"nodeAffinity": {PREFERRED: [{"weight": w, "preference": each} for w, each in weighted]}}


def taint(key, effect="NoSchedule", value=""):
    return {"key": key, "effect": effect, "value": value}


def with_port(port, cpu=1, **fields):
    ports = [{"containerPort": 1, "hostPort": port, **fields}]
    return [{"name": "main", "image": "app", "ports": ports, "resources": {"requests": {"cpu": cpu}}}]
