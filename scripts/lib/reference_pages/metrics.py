"""The page of metrics, from the calls of Metrics::gauge(), counter() and histogram() in src/.

Running programs would not do as the source, because they serve a metric only once it has a sample.
The C++ is read as tokens, so its formatting does not matter. These forms are understood, and any
other is an error:

    page.gauge("kerf_name", "Help.", value, {{"label", text}});
    page.gauge("kerf_name", "Help.", value, labels);  // After `Labels labels = {{"label", text}};`.

A function may also wrap such a call to add a prefix and common labels. Its own calls in the same
file then take one of the forms above, with the labels last:

    void add(name, help, ..., labels) { ... page.gauge("kerf_prefix_" + name, help, ...); }
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reference_pages.markdown import SourceError, code, description, document, table

TYPES = ("gauge", "counter", "histogram")
# The first of these folders that holds a source file says which program serves its metrics.
PROGRAMS = {"controlplane/webhook": "Webhook", "controlplane": "Scheduler", "node": "Agent"}
INTRODUCTION = """\
The scheduler, the webhook and the agent each serve `/metrics` in Prometheus' text format, on the
address of their `--listen` flag. The webhook serves it over TLS. A metric with labels appears only
once it has a sample."""
TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:[^"\\]|\\.)*"|"""
    r"""\d[\w']*|'(?:[^'\\]|\\.)+'|\w+|->|\S""",
    re.DOTALL,
)
DEPTH_CHANGE = {"(": 1, "{": 1, "[": 1, ")": -1, "}": -1, "]": -1}

Tokens = list[str]


@dataclass
class Metric:
    name: str
    type: str
    labels: list[str]
    help: str


def tokenise(text: str) -> Tokens:
    return [one[0] for one in TOKEN.finditer(text) if not one[0].startswith(("//", "/*"))]


def split_brackets(tokens: Tokens, opening: int) -> list[Tokens]:
    """Returns the comma-separated parts between the bracket at `opening` and its partner."""
    parts: list[Tokens] = [[]]
    depth = 0
    for token in tokens[opening + 1 :]:
        depth += DEPTH_CHANGE.get(token, 0)
        if depth < 0:
            break
        if token == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def calls(tokens: Tokens, method: str) -> Iterator[tuple[int, list[Tokens]]]:
    """Yields the position and the arguments of each call of a method."""
    for at in range(1, len(tokens) - 1):
        if tokens[at] == method and tokens[at - 1] in (".", "->") and tokens[at + 1] == "(":
            yield at, split_brackets(tokens, at + 1)


def string_of(tokens: Tokens) -> str:
    """Returns the value of adjacent string literals."""
    if not all(token.startswith('"') for token in tokens):
        raise SourceError(f"a metric's name and help must be literals, not `{' '.join(tokens)}`.")
    return re.sub(r"\\(.)", r"\1", "".join(token[1:-1] for token in tokens))


def label_names(tokens: Tokens) -> list[str]:
    """Returns the name in each pair of the form {"name", value}."""
    triples = zip(tokens, tokens[1:], tokens[2:])
    return [
        name[1:-1] for left, name, right in triples if (left, name[0], right) == ("{", '"', ",")
    ]


def labels_of(argument: Tokens, before: Tokens) -> list[str]:
    """Reads a list of labels, or a variable whose declaration is in the tokens `before`."""
    if argument[0] == "{":
        return label_names(argument)
    for at in reversed(range(len(before))):
        if before[at] == "Labels" and before[at + 1] in argument:
            return label_names(before[at : before.index(";", at)])
    raise SourceError(f"cannot find the names of the labels in `{' '.join(argument)}`.")


def read_call(kind: str, arguments: list[Tokens], arity: int, before: Tokens) -> Metric:
    """`arity` is the number of arguments of a call that passes labels, which come last."""
    labels = labels_of(arguments[-1], before) if len(arguments) == arity else []
    return Metric(string_of(arguments[0]), kind, labels, string_of(arguments[1]))


def read_wrapper(tokens: Tokens, at: int, kind: str, prefix: str) -> Iterator[Metric]:
    """Yields a metric for each call of the function that contains position `at`."""
    start = max((i for i in range(at) if tokens[i] == "void"), default=0)
    wrapper_calls = list(calls(tokens, tokens[start + 1]))
    if not wrapper_calls:
        raise SourceError(f"cannot find the calls that complete the name {prefix}.")
    arity = len(split_brackets(tokens, start + 2))
    common_labels = label_names(tokens[start:at])
    for call, arguments in wrapper_calls:
        metric = read_call(kind, arguments, arity, tokens[:call])
        yield Metric(prefix + metric.name, kind, common_labels + metric.labels, metric.help)


def read_metrics(text: str) -> Iterator[Metric]:
    if not re.search(rf"\b({'|'.join(TYPES)})\s*\(", text):
        return
    tokens = tokenise(text)
    for kind in TYPES:
        for at, arguments in calls(tokens, kind):
            if len(arguments) < 3:
                continue  # This is a method of another class.
            if arguments[0][1:2] == ["+"]:
                yield from read_wrapper(tokens, at, kind, string_of(arguments[0][:1]))
            else:
                yield read_call(kind, arguments, 4, tokens[:at])


def row_of(metric: Metric) -> list[str]:
    labels = ", ".join(map(code, metric.labels))
    return [code(metric.name), metric.type, labels, description(metric.help, metric.name)]


def program_of(path: Path) -> str:
    for folder, program in PROGRAMS.items():
        if path.is_relative_to(folder):
            return program
    raise SourceError("this folder has metrics, but belongs to none of the known programs.")


def page(source: Path) -> str:
    rows: dict[str, dict[str, list[str]]] = {"Scheduler": {}, "Webhook": {}, "Agent": {}}
    for path in sorted([*source.rglob("*.h"), *source.rglob("*.cpp")]):
        relative = path.relative_to(source)
        try:
            for metric in read_metrics(path.read_text()):
                rows[program_of(relative)].setdefault(metric.name, row_of(metric))
        except SourceError as error:
            raise SourceError(f"src/{relative}: {error}") from error
    blocks = [INTRODUCTION]
    for program, by_name in rows.items():
        header = ["Metric", "Type", "Labels", "Meaning"]
        blocks += [f"## {program}", table(header, sorted(by_name.values()))]
    return document("Metrics", "the calls in `src/` that write them", blocks)
