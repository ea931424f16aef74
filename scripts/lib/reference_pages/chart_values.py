"""The page of the chart's values. Defaults and descriptions come from values.yaml, where the
comment above a value describes it, and types come from values.schema.json."""

import json
import re
from pathlib import Path
from typing import Any

from reference_pages.markdown import SourceError, code, description, document, json_code, table
from reference_pages.schema import Schema, load_yaml, type_name

HEADER = ["Value", "Type", "Default", "Description"]
INTRODUCTION = """\
Set these with `helm install --set NAME=VALUE`, or in a file for `--values`. The chart's schema
rejects an unknown name or a value of the wrong type."""


def comments_by_path(text: str) -> dict[str, str]:
    """Maps the dotted path of each key to the comment on the lines directly above it."""
    comments = {}
    comment: list[str] = []
    parents: list[tuple[int, str]] = []
    for line in text.splitlines():
        if line.lstrip().startswith("#"):
            comment.append(line.lstrip(" #"))
            continue
        if key := re.match(r"( *)(\w+):", line):
            indent = len(key[1])
            parents = [one for one in parents if one[0] < indent] + [(indent, key[2])]
            comments[".".join(name for _, name in parents)] = " ".join(comment)
        comment = []
    return comments


def load_schema(path: Path) -> Schema:
    """Reads the schema, with each $ref replaced by its definition."""
    definitions = json.loads(path.read_text())["definitions"]

    def resolve(node: Schema) -> Any:
        return definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    schema: Schema = json.loads(path.read_text(), object_hook=resolve)
    del schema["properties"]["global"]  # Helm adds this value to a chart that is a dependency.
    return schema


def sections(
    path: str, values: dict[str, Any], schema: Schema, comments: dict[str, str]
) -> list[str]:
    """Returns the table of the values directly under `path`, then a section for each group."""
    prefix = f"{path}." if path else ""
    if unmatched := sorted(values.keys() ^ schema["properties"].keys()):
        raise SourceError(f"{prefix}{unmatched[0]} must be in both values.yaml and its schema.")
    rows, nested = [], []
    for key, value in values.items():
        name, field = prefix + key, schema["properties"][key]
        text = description(comments.get(name, ""), f"values.yaml: {name}")
        if "properties" in field:
            nested += [f"## {name}", text, *sections(name, value, field, comments)]
        else:
            rows.append([code(name), type_name(field), json_code(value), text])
    return [table(HEADER, rows), *nested]


def page(chart: Path) -> str:
    values = chart / "values.yaml"
    schema = load_schema(chart / "values.schema.json")
    blocks = sections("", load_yaml(values), schema, comments_by_path(values.read_text()))
    return document("Chart values", "`deploy/chart/values.yaml`", [INTRODUCTION, *blocks])
