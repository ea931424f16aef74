"""Lists what users can depend on, as sets of lines that tell where each thing is.

The recorder saves the lines of a release, and the tests look for each of them among today's.
"""

import csv
import http.client
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from local_cluster.control_plane import NODES
from local_cluster.processes import Daemon, eventually, free_port
from support.node.agent_claims import slices_of
from support.project import AGENT, KERF
from support.cluster.teams import DEFINITIONS

PROGRAMS = {"kerf": KERF, "kerf-agent": AGENT}

# These run in a copy of a release's `stored` folder.
ON_SNAPSHOT = "--snapshot crowded-snapshot.json"
TRACE = "--nodes nodes.csv --jobs pods.csv"
COMMANDS = {
    "simulate": "kerf simulate --nodes nodes.csv --pods pods.csv",
    "compare": "kerf compare --nodes nodes.csv --pods pods.csv --policy kerf --seeds 2",
    "replay": f"kerf replay {TRACE}",
    "replay-tiers": f"kerf replay {TRACE} --usage generated",
    "top": f"kerf top {ON_SNAPSHOT}",
    "explain-waiting": f"kerf explain {ON_SNAPSHOT} pair",
    "explain-gang": f"kerf explain {ON_SNAPSHOT} train-0",
    "explain-running": f"kerf explain {ON_SNAPSHOT} small-a",
    "explain-claim": "kerf explain --snapshot snapshot.json claimant",
    "what-if": f"kerf what-if {ON_SNAPSHOT} --drain c --add-nodes 1:a",
    "what-if-how-many": f"kerf what-if {ON_SNAPSHOT} --how-many small-a",
    "what-if-nodes-needed": f"kerf what-if {ON_SNAPSHOT} --nodes-needed a",
    "defrag": f"kerf defrag {ON_SNAPSHOT}",
    "journal": "kerf journal journal.jsonl --policy best-fit",
    "inspect": "kerf-agent inspect --emulate gpus.json --mig-strategy mixed --model-resources both",
    "check": "kerf-agent check --emulate gpus.json --gpu 4 --seconds 0",
}
# These only report what a stored file says, so their values are recorded too, and not just fields.
REPORTS = ("top", "journal", "inspect")
HISTORY_COMMANDS = {
    "history-node.csv": "kerf-agent history --history history.db",
    "history-pod.csv": "kerf-agent history --history history.db default/notebook",
    "history-periods.csv": "kerf-agent history --history history.db default/notebook --periods",
    "history-facts.txt": "kerf-agent history --history history.db --facts",
}

PROBES = ["GET /healthz", "GET /readyz", "GET /metrics"]
ROUTES = {
    "scheduler": PROBES,
    "agent": PROBES,
    "defrag": PROBES,
    "webhook": [*PROBES, "POST /mutate", "POST /validate", "POST /colocate"],
}
DASHBOARD_ROUTES = """/ /dashboard.js /dashboard.css /api/status /api/cluster /api/trend
    /api/node?name=c /api/explain?namespace=default&name=pair""".split()
# The values of these labels are Kerf's own words, which queries and alerts select by.
LABELS_WITH_FIXED_VALUES = {"reason", "cause", "state", "webhook", "outcome", "le"}


def run(command, folder=None):
    """The output. A journal that today's engine decides otherwise gives one too, with status 1."""
    program, *words = command.split()
    result = subprocess.run([PROGRAMS[program], *words], cwd=folder, capture_output=True, text=True)
    assert result.returncode in (0, 1) and result.stdout, f"{command}: {result.stderr}"
    return result.stdout


def flags_in(text, command):
    """Of one page of help: the flags and arguments, the words that they take, and variables."""
    lines = set()
    for body in re.findall(r"^(?:.*Options|Positionals):\n((?: .*\n)*)", text, re.M | re.I):
        for entry in re.split(r"\n(?= {1,8}\S)", body):
            names, *rest = entry.strip().split("  ")[0].replace(", ", ",").split()
            for name in re.sub(r"{.*?}", "", names).split(","):
                lines.add(f"{command} {name}")
                for word in re.split("[:=]", rest[0])[0].split("|") if rest else []:
                    if re.fullmatch(r"[a-z][a-z0-9-]*", word):
                        lines.add(f"{command} {name} {word}")
            for variables in re.findall(r"\(\$(.*?)\)", entry):
                lines |= {f"{command} ${name}" for name in re.findall(r"\w+", variables)}
    return lines


def flags():
    lines = set()
    for program in PROGRAMS:
        subcommands = [line for line in run(f"{program} __complete").split() if line[0] != ":"]
        for command in (program, *(f"{program} {name}" for name in subcommands)):
            lines |= flags_in(run(f"{command} --help"), command)
    return lines


def fields_in(value, path):
    """The path of everything in a JSON value, with the type of each that is not null."""
    if isinstance(value, dict):
        inner = [fields_in(one, f"{path}.{key}") for key, one in value.items()]
    elif isinstance(value, list):
        inner = [fields_in(one, f"{path}[]") for one in value]
    else:
        kind = {bool: "boolean", str: "string", int: "number", float: "number"}.get(type(value))
        return {f"{path} {kind}", path} if kind else {path}
    return {path}.union(*inner)


def ask_the_dashboard(folder):
    """The text of each route that answers."""
    port = free_port()
    command = [KERF, "dashboard", f"--listen=127.0.0.1:{port}", *ON_SNAPSHOT.split()]
    dashboard = Daemon(command, folder / "dashboard.log", cwd=folder)

    def get(path):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    try:
        dashboard.await_log("serving on")
        eventually(lambda: get("/api/status")[0] == 200, "the dashboard")
        answers = {path: get(path) for path in DASHBOARD_ROUTES}
        return {path: text for path, (status, text) in answers.items() if status == 200}
    finally:
        dashboard.kill()


def output_fields(stored):
    """The fields of all JSON, the columns of all CSV, and the dashboard's routes."""
    lines = set()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(stored, f"{scratch}/stored"))
        for name, command in COMMANDS.items():
            lines |= fields_in(json.loads(run(f"{command} --output json", folder)), f"{name} ")
            if command.startswith("kerf "):
                header = next(csv.reader(run(f"{command} --output csv", folder).splitlines()))
                lines |= {f"{name} column {column}" for column in header}
        for path, text in ask_the_dashboard(folder).items():
            lines.add(f"dashboard GET {path}")
            if path.startswith("/api/"):
                lines |= fields_in(json.loads(text), f"dashboard {path} ")
    return lines


def properties_in(schema, path, definitions=None):
    """The path of each field of a JSON schema, with its type and each value that it allows."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rsplit("/", 1)[1]]
    types = schema.get("type", [])
    lines = {path} | {f"{path} {one}" for one in ([types] if isinstance(types, str) else types)}
    lines |= {f"{path} = {json.dumps(value)}" for value in schema.get("enum", [])}
    inner = {f".{name}": one for name, one in schema.get("properties", {}).items()}
    inner |= {"[]": schema.get("items"), ".*": schema.get("additionalProperties")}
    for step, one in inner.items():
        if isinstance(one, dict):
            lines |= properties_in(one, path + step, definitions)
    return lines


def chart_values(chart):
    schema = json.loads((chart / "values.schema.json").read_text())
    return properties_in(schema, "values", schema.get("definitions"))


def crd_fields(cluster):
    lines = set()
    for definition in cluster.call("GET", DEFINITIONS)["items"]:
        spec = definition["spec"]
        names = spec["names"]
        for version in spec["versions"]:
            if spec["group"] != "kerf.dev" or not version["served"]:
                continue
            kind = f"{names['kind']}/{version['name']}"
            lines |= properties_in(version["schema"]["openAPIV3Schema"], f"{kind} ")
            aliases = [names["plural"], *names.get("shortNames", []), *names.get("categories", [])]
            lines |= {f"{kind} name {name}" for name in aliases} | {f"{kind} {spec['scope']}"}
            lines |= {f"{kind} subresource {name}" for name in version.get("subresources", {})}
            columns = version.get("additionalPrinterColumns", [])
            lines |= {f"{kind} column {column['name']}" for column in columns}
    return lines


def routes(tour):
    review = json.dumps({"request": {"uid": "1", "object": {}}})
    lines = set()
    for part, known in ROUTES.items():
        for route in known:
            method, path = route.split()
            if tour.call(part, method, path, review if method == "POST" else None)[0] == 200:
                lines.add(f"{part} {route}")
    return lines


def metrics_in(text, part):
    lines = {f"{part} {name} {kind}" for name, kind in re.findall(r"^# TYPE (.+) (.+)", text, re.M)}
    for name, labels in re.findall(r"^(\w+){(.*)}", text, re.M):
        for label, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels):
            fixed = f"={value}" if label in LABELS_WITH_FIXED_VALUES else ""
            lines.add(f"{part} {name} {{{label}{fixed}}}")
    return lines


def metrics(tour):
    pages = {part: tour.call(part, "GET", "/metrics")[1] for part in ROUTES}
    return set().union(*(metrics_in(text, part) for part, text in pages.items()))


def node_names(tour):
    """The labels, resources and device attributes by which pods choose a node and its GPUs."""
    node = tour.cluster.call("GET", f"{NODES}/mine")
    lines = {f"label {name}" for name in node["metadata"].get("labels", {})}
    lines |= {f"resource {name}" for name in tour.machine.kubelet.counts()}
    for one in slices_of(tour.cluster, "mine"):
        for device in one["spec"]["devices"]:
            lines |= {f"attribute {name}" for name in device["attributes"]}
            lines |= {f"capacity {name}" for name in device.get("capacity", {})}
    return lines


# The lists that take running programs.
OF_THE_TOUR = {"routes": routes, "metrics": metrics, "node-names": node_names}
