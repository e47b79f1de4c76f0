"""Reads manifests from YAML or JSON, in the forms that editors save them."""

import json
import math
from typing import Any

import yaml

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.objects.meta import Manifest

MAX_BYTES = 3 * 1024 * 1024  # As for the API server.
MAX_DEPTH = 64
MAX_VALUES = 200_000
MAX_DOCUMENTS = 1000

_TOO_DEEP = f"the document is nested more than {MAX_DEPTH} levels deep"
_TOO_MANY = f"the input holds more than {MAX_VALUES:,} values"


def read_documents(data: bytes, most: int = MAX_DOCUMENTS) -> list[Manifest]:
    """Empty documents are skipped, and a `List` gives its items."""
    if len(data) > MAX_BYTES:
        raise _refusal(f"the input is larger than {MAX_BYTES // 2**20} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
        documents = _parse(text)
    except UnicodeDecodeError:
        raise _refusal("the input is not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise _refusal(_TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        raise _refusal(_syntax_problem(error, text) + _lost_lines(text)) from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise _refusal(f"not valid YAML or JSON: {error}") from None
    if not documents and _lost_lines(text):  # Its first line was a comment, and now all of it is.
        raise _refusal("the input holds only a comment" + _lost_lines(text))
    _check_values(documents)
    manifests = [item for document in documents if document is not None for item in _items(document)]
    if len(manifests) > most:
        raise _refusal(f"the input holds more than {most} documents")
    if not all(isinstance(manifest, dict) for manifest in manifests):
        raise _refusal("a document must be an object, with fields such as `kind` and `metadata`")
    # Aliases share one object, and an edit of one place must not show in another.
    unshared: list[Manifest] = json.loads(json.dumps(manifests))
    return unshared


class _Loader(yaml.CSafeLoader):
    """Reads as kubectl does: keys are text, and so are dates and `12:30`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise ValueError("a tag asks for a mapping where there is none")
        _unique([(key.value, None) for key, _ in node.value if _is_plain_key(key)])
        self.flatten_mapping(node)
        # Later entries win. Keeping only those lets another mapping merge this one again.
        node.value = list({_key_text(key): (key, value) for key, value in node.value}.values())
        return {_key_text(key): self.construct_object(value, deep) for key, value in node.value}

    def construct_text(self, node: yaml.ScalarNode) -> object:
        return self.construct_scalar(node)

    def construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in self.construct_scalar(node):
            return node.value
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_text)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)


def _is_plain_key(key: yaml.Node) -> bool:
    return isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge")


def _key_text(key: yaml.Node) -> str:
    if not isinstance(key, yaml.ScalarNode):
        raise ValueError(f"the key at line {key.start_mark.line + 1} is not text")
    return str(key.value)


def _parse(text: str) -> list[Any]:
    if text.lstrip().startswith(("{", "[")):
        try:
            return [json.loads(text, object_pairs_hook=_unique)]
        except json.JSONDecodeError:
            pass  # YAML in flow style starts the same way.
    _check_expansion(text)
    return list(yaml.load_all(text, _Loader))


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> str:
    """It quotes one character at most, since a line may hold a secret. That shows up a tab."""
    if not (mark := error.problem_mark):
        return f"not valid YAML or JSON: {error.problem}"
    problem = str(error.problem).replace("found character", f"found {text[mark.index : mark.index + 1]!r}")
    if problem.startswith("mapping values are not allowed"):
        problem = "a misplaced colon; check the indentation, and that a plain space follows each key's colon"
    return f"not valid YAML or JSON at line {mark.line + 1}: {problem}"


def _lost_lines(text: str) -> str:
    if "\n" in text or text.count(": ") < 2 or text.lstrip().startswith(("{", "[")):
        return ""
    return ". It is all on one line: `curl -d` drops line breaks, and `--data-binary` keeps them"


def _unique(pairs: list[tuple[str, Any]]) -> Manifest:
    entries: Manifest = {}
    for key, value in pairs:
        if key in entries:
            raise _refusal(f"the key {key[:100]!r} is given twice in one object")
        entries[key] = value
    return entries


def _check_expansion(text: str) -> None:
    """Measures the YAML as it would be with every alias written out, before anything is built."""
    values = size = 0
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, _Loader):
        match event:
            case yaml.CollectionStartEvent():
                opened.append((event.anchor, values, size))
                values += 1
            case yaml.CollectionEndEvent():
                anchor, values_before, size_before = opened.pop()
                anchors[anchor] = values - values_before, size - size_before
            case yaml.ScalarEvent():
                anchors[event.anchor] = 1, len(event.value)
                values, size = values + 1, size + len(event.value)
            case yaml.AliasEvent():
                if event.anchor not in anchors or any(event.anchor == anchor for anchor, *_ in opened):
                    raise _refusal(f"the alias *{event.anchor} refers to nothing that ends before it")
                values, size = values + anchors[event.anchor][0], size + anchors[event.anchor][1]
        if len(opened) > MAX_DEPTH:
            raise _refusal(_TOO_DEEP)
        if values > MAX_VALUES:
            raise _refusal(_TOO_MANY)
        if size > MAX_BYTES:
            raise _refusal(f"its aliases make the input larger than {MAX_BYTES // 2**20} MiB")


def _check_values(documents: list[Any]) -> None:
    """Refuses what JSON, the API server or a database could not hold."""
    waiting: list[tuple[Any, tuple[str | int, ...]]] = [(document, ()) for document in documents]
    seen = len(waiting)
    while waiting:
        value, path = waiting.pop()
        if not isinstance(value, dict | list):
            if problem := _scalar_problem(value):
                field = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in path)
                raise Invalid([FieldError(field.lstrip("."), problem)])
            continue
        seen += len(value)
        if seen > MAX_VALUES or len(path) >= MAX_DEPTH:
            raise _refusal(_TOO_MANY if seen > MAX_VALUES else _TOO_DEEP)
        if isinstance(value, dict) and (problem := _scalar_problem("".join(value))):
            raise _refusal(f"a key {problem}")
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        waiting += [(item, (*path, step)) for step, item in entries]


def _scalar_problem(value: object) -> str | None:
    match value:
        case str() if "\0" in value or value.encode(errors="replace").decode() != value:
            return "holds a NUL or half of a surrogate pair"
        case int() if not -(2**63) <= value < 2**63:
            return "is too large a number"
        case float() if not math.isfinite(value):
            return "is not a finite number"
        case str() | int() | float() | None:
            return None
    return "has a YAML type that JSON lacks"


def _items(document: Any) -> list[Any]:
    if isinstance(document, dict) and document.get("kind") == "List":
        document = document.get("items") or []
    return document if isinstance(document, list) else [document]


def _refusal(message: str) -> Invalid:
    return Invalid([FieldError("", message[:300])])
