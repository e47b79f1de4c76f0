"""Puts msgspec structs into the OpenAPI schema, so that manifests and figures are described only once."""

from typing import Any

import msgspec
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension

from apps.common.errors import Error
from apps.common.formats import page_schema

Schema = dict[str, Any]

TEXT = {"application/yaml": {"type": "string"}}
_COMPONENT = "#/components/schemas/{name}"
_structs: set[type] = set()


def one(struct: type) -> Schema:
    _structs.add(struct)
    return {"$ref": _COMPONENT.format(name=struct.__name__)}


def page(struct: type) -> Schema:
    return page_schema({"type": "array", "items": one(struct)})


def body(schema: Schema) -> Schema:
    return {"application/json": schema, "application/yaml": schema}


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "apps.tenants.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> Schema:
        return {"type": "http", "scheme": "bearer", "description": "From `volcano-web token USER`."}


class AutoSchema(openapi.AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Schema | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error = {
                "description": "The request failed.",
                "content": {"application/json": {"schema": one(Error)}},
            }
            operation["responses"] |= {"4XX": error, "503": error}
        return operation


def add_structs(result: Schema, **context: object) -> Schema:
    _, components = msgspec.json.schema_components(sorted(_structs, key=str), ref_template=_COMPONENT)
    schemas = result["components"].get("schemas", {}) | _for_clients(components)
    result["components"]["schemas"] = dict(sorted(schemas.items()))
    return result


def _for_clients(node: Any) -> Any:
    """Generators take a field with a default to be always present, and a bare object to be empty."""
    if isinstance(node, list):
        return [_for_clients(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _for_clients(value) for key, value in node.items() if key != "default"}
    if node.get("type") == "object" and "properties" not in node:
        node.setdefault("additionalProperties", True)
    return node
