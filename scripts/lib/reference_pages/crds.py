"""The page of Kerf's custom resources, from the schemas in their CustomResourceDefinitions."""

from collections.abc import Iterator
from pathlib import Path

from reference_pages.markdown import code, description, document, json_code, table
from reference_pages.schema import Schema, load_yaml, type_name

# Every object has these, and Kubernetes describes them itself.
STANDARD_FIELDS = ("apiVersion", "kind", "metadata")
INTRODUCTION = """\
`kerf crds` prints these definitions, and `kubectl explain` shows the same descriptions. In the name
of a field, `[]` stands for each item of a list, and `*` for each key of a map."""


def rows(schema: Schema, path: str, file: str) -> Iterator[list[str]]:
    """Yields a row for each field at any depth under `path`."""
    for key, field in schema.get("properties", {}).items():
        name = f"{path}.{key}" if path else key
        if name in STANDARD_FIELDS:
            continue
        default = json_code(field["default"]) if "default" in field else ""
        yield [
            code(name),
            type_name(field),
            "required" if key in schema.get("required", []) else default,
            description(field.get("description", ""), f"{file}: {name}"),
        ]
        yield from rows(field, name, file)
    if "items" in schema:
        yield from rows(schema["items"], f"{path}[]", file)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from rows(schema["additionalProperties"], f"{path}.*", file)


def sections(path: Path) -> Iterator[str]:
    spec = load_yaml(path)["spec"]
    names = spec["names"]
    aliases = [f"{names['plural']}.{spec['group']}", *names.get("shortNames", [])]
    yield f"## {names['kind']}"
    for version in spec["versions"]:
        schema = version["schema"]["openAPIV3Schema"]
        api_version = code(f"{spec['group']}/{version['name']}")
        yield description(schema.get("description", ""), f"{path.name}: {names['kind']}")
        yield table(
            ["API version", "Scope", "Names for kubectl"],
            [[api_version, spec["scope"], ", ".join(map(code, aliases))]],
        )
        yield table(["Field", "Type", "Default", "Description"], rows(schema, "", path.name))


def page(folder: Path) -> str:
    blocks = [block for path in sorted(folder.glob("*.yaml")) for block in sections(path)]
    return document("Custom resources", "`deploy/chart/crds`", [INTRODUCTION, *blocks])
