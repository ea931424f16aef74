"""The image, and the other files of a release."""

import json
import subprocess
import tarfile

import pytest

from support.project import ROOT


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def config_of(archive):
    return json.loads(output_of("skopeo", "inspect", "--config", f"docker-archive:{archive}"))


def layer_of(archive):
    parts = tarfile.open(archive)
    (layer,) = json.load(parts.extractfile("manifest.json"))[0]["Layers"]
    return tarfile.open(fileobj=parts.extractfile(layer))


def test_the_image_is_small_and_not_root(release):
    image = release / "kerf-image.tar"
    assert config_of(image)["config"]["User"] == "65532:65532"
    assert sum(entry.size for entry in layer_of(image)) <= 80e6


def test_the_image_has_all_that_its_programs_load(release, tmp_path):
    layer_of(release / "kerf-image.tar").extractall(tmp_path)
    gpus = (ROOT / "examples/gpus.yaml").read_text()
    (tmp_path / "gpus.yaml").write_text(gpus, encoding="utf-16")
    inside = ["unshare", "--map-root-user", f"--root={tmp_path}"]
    # There is no /proc in there to tell the agent where it is installed.
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/exe").symlink_to("/usr/bin/kerf-agent")
    assert "3090" in output_of(*inside, "/bin/kerf-agent", "inspect", "--emulate=/gpus.yaml")
    assert "fgd" in output_of(*inside, "/bin/kerf", "compare", "--seeds=1", "--ceilings=false")


def test_the_dockerfile_gives_the_same_image(release, tmp_path):
    """Its first stage only runs scripts/image, so this checkout stands in for that stage."""
    (tmp_path / "stage/kerf/build").mkdir(parents=True)
    output_of("cp", "-a", ROOT / "build/image", tmp_path / "stage/kerf/build")
    first, last = (ROOT / "Dockerfile").read_text().split("FROM scratch")
    assert first.strip().endswith("RUN /kerf/scripts/image")
    (tmp_path / "Dockerfile").write_text(f"FROM scratch AS build\nCOPY stage /\nFROM scratch{last}")
    storage = [f"--root={tmp_path}/store", f"--runroot={tmp_path}/run", "--storage-driver=vfs"]
    built = tmp_path / "built.tar"
    output_of("buildah", *storage, "build", "--isolation=chroot", "--tag=kerf", tmp_path)
    output_of("buildah", *storage, "push", "kerf", f"docker-archive:{built}")

    def described(archive):
        config, layer = config_of(archive)["config"], layer_of(archive)
        files = {
            one.name.removeprefix("./"): (one.mode & 0o7777, one.size, one.linkname)
            for one in layer
            if one.name != "."
        }
        return [config[key] for key in ("User", "Env", "Entrypoint")], files

    assert described(built) == described(release / "kerf-image.tar")


def test_the_published_chart_and_manifests_name_the_published_image(release, version):
    image = f'image: "registry.example/kerf:{version}"'
    assert image in (release / "kerf.yaml").read_text()
    chart = release / f"kerf-{version}.tgz"
    assert image in output_of("helm", "template", "--kube-version=1.34", chart)
    checked = output_of("sha256sum", "--check", "SHA256SUMS", cwd=release)
    assert checked.count(": OK") == len(list(release.iterdir())) - 1


@pytest.mark.parametrize("tag", ["v99.0.0", "main"])
def test_a_tag_that_is_not_the_version_is_refused(tag):
    command = [ROOT / "scripts/release", tag, "registry.example/kerf"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and f"the tag is {tag}, but" in result.stderr
