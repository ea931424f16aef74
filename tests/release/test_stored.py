"""Today's programs open what a release has stored. stored_test.cpp has the other formats."""

import base64
import csv
import json
import secrets
import shutil
import ssl

import pytest

from local_cluster.control_plane import collection_of
from local_cluster.processes import Daemon, free_port
from release import surface
from release.tour import GPUS, tenant_of
from support.project import KERF

WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations"
SECRETS = "/api/v1/namespaces/default/secrets"


@pytest.fixture
def stored(release, tmp_path):
    """A copy, since programs write beside what they open."""
    return shutil.copytree(release / "stored", tmp_path / "stored")


def load(path):
    return json.loads(path.read_text())


def differences(old, new, path=""):
    """Where `new` lacks or changes a value of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        inner = [differences(one, new.get(key), f"{path}.{key}") for key, one in old.items()]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        inner = [differences(*pair, f"{path}[{i}]") for i, pair in enumerate(zip(old, new))]
    else:
        return [] if old == new else [f"{path}: {old!r} became {new!r}"]
    return sum(inner, [])


def test_a_lost_or_changed_value_is_a_difference():
    old = {"same": 1, "lost": 2, "rows": [{"changed": 3}], "cut": [4, 5]}
    new = {"same": 1, "new": 0, "rows": [{"changed": 0}], "cut": [4]}
    assert [one.split(":")[0] for one in differences(old, new)] == [
        ".lost",
        ".rows[0].changed",
        ".cut",
    ]


@pytest.mark.parametrize("name", ["snapshot.json", "crowded-snapshot.json"])
def test_a_snapshot_is_read_whole(stored, name):
    again = json.loads(surface.run(f"kerf snapshot --snapshot {name}", stored))
    assert differences(load(stored / name), again) == []


def test_top_gives_the_same_figures_for_a_snapshot(release, stored):
    released = load(release / "output/top.json")
    del released["summary"]  # Its wording may change.
    today = json.loads(surface.run(f"{surface.COMMANDS['top']} --output json", stored))
    assert differences(released, today) == []


def test_a_journal_tells_the_same_history(release, stored):
    """Today's engine may decide otherwise, so only the run that really happened is compared."""
    today = json.loads(surface.run(f"{surface.COMMANDS['journal']} --output json", stored))
    released = load(release / "output/journal.json")["runs"][0]
    assert released["bound"] > 0 and differences(released, today["runs"][0]) == []


def test_an_emulation_file_describes_the_same_machine(release, stored):
    today = json.loads(surface.run(f"{surface.COMMANDS['inspect']} --output json", stored))
    assert differences(load(release / "output/inspect.json"), today) == []


def test_the_output_of_inspect_still_serves_as_an_emulation_file(release, stored):
    released = load(release / "output/inspect.json")
    shutil.copy(release / "output/inspect.json", stored / "gpus.json")
    today = json.loads(surface.run(f"{surface.COMMANDS['inspect']} --output json", stored))
    for gpu in released["gpus"]:
        del gpu["links"]  # An emulation file states them in another way.
    assert differences(released["gpus"], today["gpus"]) == []


@pytest.mark.parametrize("name", surface.HISTORY_COMMANDS)
def test_the_history_has_the_same_rows(release, stored, name):
    def rows(text):
        lines = text.splitlines()
        if name.endswith(".csv"):
            return list(csv.DictReader(lines))
        return dict(line.split("=", 1) for line in lines)

    released = rows((release / "output" / name).read_text())
    today = rows(surface.run(surface.HISTORY_COMMANDS[name], stored))
    assert released and differences(released, today) == []


def test_a_share_file_holds_a_program_to_its_terms(stored, tmp_path):
    file = tmp_path / "gpus" / GPUS[2] / "share"
    file.parent.mkdir(parents=True)
    shutil.copy(stored / "share", file)
    tenant = tenant_of(file, tmp_path / "container")
    # A quarter of the GPU's memory, of which the context takes 256 MiB.
    assert tenant.probe("info")["info"][1:3] == ["3584", "3840"]


@pytest.mark.parametrize(
    "kind", ["queue", "reservation", "migration", "nodeusage", "colocationprofile"]
)
def test_todays_crd_keeps_every_field_of_an_object(stored, own_cluster, kind):
    released = load(stored / f"{kind}.json")
    del released["metadata"]
    path = collection_of(released | {"metadata": {}})
    kept = own_cluster.call("POST", path, released | {"metadata": {"name": "released"}})
    try:
        if "status" in released and "status" not in kept:
            with_status = kept | {"status": released["status"]}
            kept = own_cluster.call("PUT", f"{path}/released/status", with_status)
    finally:
        own_cluster.call("DELETE", f"{path}/released")
    assert differences(released, kept) == []


@pytest.fixture
def webhook_on_the_secret(stored, own_cluster):
    """Returns the Secret before and after, the certificate that is served, and those trusted.

    The Secret's times get other years, so that the test does not depend on the date. For the same
    reason its certificates are compared and not verified.
    """
    cluster, port, name = own_cluster, free_port(), f"released-{secrets.token_hex(4)}"
    started = []

    def plain(secret):
        return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}

    def start(turn_year):
        before = plain(load(stored / "secret.json"))
        for key, year in {"expires": 2400, "next-expires": 2404, "turn-at": turn_year}.items():
            before[key] = f"{year}{before[key][4:]}"
        cluster.call("POST", SECRETS, {"metadata": {"name": name}, "stringData": before})
        hook = {"name": "no.rules.test", "clientConfig": {"url": f"https://127.0.0.1:{port}"}}
        hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        for kind in ("mutating", "validating"):
            configuration = {"metadata": {"name": name}, "webhooks": [hook]}
            cluster.call("POST", WEBHOOKS.format(kind), configuration)
        flags = f"""--listen 127.0.0.1:{port} --tls-secret default/{name} --tls-host 127.0.0.1
            --configuration {name} --kubeconfig {cluster.admin_config}"""
        started.append(Daemon([KERF, "webhook", *flags.split()], stored / "webhook.log"))
        started[0].await_log("on port")
        [hook] = cluster.call("GET", f"{WEBHOOKS.format('validating')}/{name}")["webhooks"]
        trusted = base64.b64decode(hook["clientConfig"]["caBundle"]).decode()
        after = plain(cluster.call("GET", f"{SECRETS}/{name}"))
        return before, after, ssl.get_server_certificate(("127.0.0.1", port)), trusted

    yield start
    for webhook in started:
        webhook.kill()


def test_the_webhook_serves_the_secrets_certificate(webhook_on_the_secret):
    before, after, served, trusted = webhook_on_the_secret(turn_year=2396)
    assert differences(before, after) == []
    assert served == before["tls.crt"]
    assert trusted == before["previous.crt"] + before["tls.crt"] + before["next.crt"]


def test_the_webhook_goes_on_to_the_secrets_next_certificate(webhook_on_the_secret):
    before, after, served, trusted = webhook_on_the_secret(turn_year=1972)
    assert served == after["tls.crt"] == before["next.crt"]
    assert (after["tls.key"], after["expires"]) == (before["next.key"], before["next-expires"])
    assert after["previous.crt"] == before["tls.crt"] and before["tls.crt"] in trusted
