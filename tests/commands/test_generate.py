from support.project import read_csv


def test_it_makes_the_size_asked_for_and_the_seed_decides_the_rest(kerf, tmp_path):
    for folder, seed in (("a", 5), ("b", 5), ("c", 6)):
        kerf("generate", "--nodes", 40, "--pods", 700, "--seed", seed, "--out", folder)
    a, b, c = (read_csv(tmp_path / folder / "pods.csv") for folder in "abc")
    assert len(read_csv(tmp_path / "a/nodes.csv")) == 40
    assert len(a) == 700
    assert a == b != c


def test_it_replaces_a_file_only_when_told_to(kerf, tmp_path):
    (tmp_path / "pods.csv").write_text("mine")
    assert "--force" in kerf("generate", status=2).stderr
    assert (tmp_path / "pods.csv").read_text() == "mine"
    assert not (tmp_path / "nodes.csv").exists()
    kerf("generate", "--force")
    assert (tmp_path / "pods.csv").read_text().startswith("name,")


def test_racks_come_with_jobs_that_a_replay_keeps_within_them(kerf, tmp_path):
    kerf("generate", "--racks", 3, "--nodes-per-rack", 4, "--jobs", 200, "--job-sizes", "1:1,12:1")
    racks = {row["sn"]: row["node_labels"] for row in read_csv(tmp_path / "nodes.csv")}
    assert (len(racks), len(set(racks.values()))) == (12, 3)
    jobs = read_csv(tmp_path / "jobs.csv")
    work = sum(int(job["duration"]) * int(job["num_gpus"]) for job in jobs)
    assert 0.75 < work / 48 / int(jobs[-1]["timestamp"]) < 1.05
    kerf("replay", "--nodes", "nodes.csv", "--jobs", "jobs.csv", "--placements", "out.csv")
    used = {(row["job"], racks[row["node"]]) for row in read_csv(tmp_path / "out.csv")}
    assert len(used) == 200


def test_it_refuses_jobs_that_no_rack_could_hold(kerf):
    assert "only 8" in kerf("generate", "--racks", 2, "--nodes-per-rack", 2, status=2).stderr
    assert "GPUS:WEIGHT" in kerf("generate", "--racks", 2, "--job-sizes", "4", status=2).stderr
