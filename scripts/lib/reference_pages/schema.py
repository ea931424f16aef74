"""Reads YAML, and describes the JSON schemas that both the chart and the CRDs use."""

from pathlib import Path
from typing import Any

import yaml

from reference_pages.markdown import json_code

Schema = dict[str, Any]


def load_yaml(path: Path) -> Any:
    return yaml.safe_load(path.read_text())


def type_name(schema: Schema) -> str:
    """Says which values a schema allows, such as "list of string" or "integer, 0 to 2048"."""
    if "enum" in schema:
        return " or ".join(json_code(value) for value in schema["enum"])
    if schema.get("x-kubernetes-int-or-string"):
        return "quantity"
    if "items" in schema:
        return f"list of {type_name(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map of {type_name(schema['additionalProperties'])}"
    if schema.get("format") == "date-time":
        return "time"
    kind = schema["type"] if isinstance(schema["type"], str) else " or ".join(schema["type"])
    if "minimum" in schema and "maximum" in schema:
        return f"{kind}, {schema['minimum']} to {schema['maximum']}"
    return kind
