"""Kerf as installed, outside the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cluster.objects import node, pod
from support.project import ROOT, read_csv


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def packages(release):
    return {"deb": next(release.glob("*.deb")), "gz": next(release.glob("*.tar.gz"))}


@pytest.fixture(params=["deb", "tarball", "install"])
def prefix(request, packages, tmp_path):
    if request.param == "deb":
        assert "libcurl4" in output_of("dpkg-deb", "--field", packages["deb"], "Depends")
        output_of("dpkg-deb", "--extract", packages["deb"], tmp_path)
    elif request.param == "tarball":
        (tmp_path / "usr").mkdir()
        output_of("tar", "-xf", packages["gz"], "--strip-components=1", "-C", tmp_path / "usr")
    else:
        output_of(ROOT / "scripts/install", tmp_path / "usr")
    return tmp_path / "usr"


def test_it_does_its_main_jobs(prefix, cluster, tmp_path):
    def shell(script):
        variables = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
        return output_of("bash", "-ec", script, cwd=tmp_path, env=variables)

    assert "fgd" in shell("kubectl kerf compare --report report.html")
    inspect = f"kerf-agent inspect -o json --emulate {prefix}/share/kerf/examples/gpus.yaml"
    assert json.loads(shell(inspect))["resources"] == {"nvidia.com/gpu": 4}
    assert "kind: Deployment" in shell(
        f"helm template --kube-version 1.34 {prefix}/share/kerf/deploy/chart"
    )

    cluster.create(node("a", ["T4"]), pod("share", milli=250))
    scheduler = cluster.run(cluster.command_of("scheduler", prefix / "bin/kerf"), "kerf")
    assert cluster.await_placement("share") == ("a", "0")
    assert scheduler.stop() == 0

    complete = f"""source {prefix}/share/bash-completion/completions/kerf
        COMP_WORDS=(kerf scheduler --policy gpu-p) COMP_CWORD=3; _kerf; echo "${{COMPREPLY[@]}}" """
    assert shell(complete) == "gpu-packing\n"
    assert shell("kubectl __complete kerf dr 2>/dev/null").split() == ["drain", ":4"]


def test_the_tarball_needs_nothing_of_the_system_but_a_shell(packages, tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(next(Path(os.environ["KERF_GUEST"]).glob("**/bin/busybox")), tmp_path / "bin")
    for name in ("sh", "dirname", "readlink"):
        (tmp_path / "bin" / name).symlink_to("busybox")
    output_of("tar", "-xf", packages["gz"], "-C", tmp_path)
    # A plugin manager links to the program from a folder of its own.
    (plugin,) = tmp_path.glob("kerf-*/bin/kubectl-kerf")
    (tmp_path / "bin/kubectl-kerf").symlink_to(Path("/", plugin.relative_to(tmp_path)))
    (tmp_path / "pods.yaml").write_text(json.dumps(pod("one", gpus=1)), encoding="utf-16")
    (tmp_path / "nodes.yaml").write_text(json.dumps(node("a", ["T4"])))
    script = "kubectl-kerf simulate --nodes nodes.yaml --pods pods.yaml --placements placed.csv"
    output_of("unshare", "--map-root-user", f"--root={tmp_path}", "/bin/sh", "-c", script)
    assert read_csv(tmp_path / "placed.csv")[0]["node"] == "a"
