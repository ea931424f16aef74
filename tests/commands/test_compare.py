import json
import statistics

import pytest


@pytest.fixture
def grid(kerf):
    """A comparison of two workloads, all six policies and three seeds."""
    kerf("generate", "--nodes", 30, "--out", "a")
    kerf("generate", "--nodes", 30, "--out", "b", "--seed", 2)
    files = "--nodes a/nodes.csv --pods a/pods.csv b/pods.csv"
    return f"compare {files} --seeds 3 --shuffle --load 1.3".split()


def test_with_no_files_it_compares_every_policy_on_a_generated_cluster(kerf):
    summaries = json.loads(kerf("compare", "--output", "json").stdout)["summaries"]
    allocated = {one["policy"]: one["allocated_at_100_percent"]["mean"] for one in summaries}
    assert len(allocated) == 9
    assert 80 < allocated["random"] < allocated["fgd"] < allocated["kerf"] < 100


def test_the_result_does_not_depend_on_the_number_of_threads(kerf, grid):
    assert kerf(*grid, "-j", 1, "-o", "json").stdout == kerf(*grid, "-j", 7, "-o", "json").stdout


def test_shards_add_up_to_the_whole_grid(kerf, grid):
    def rows(*flags):
        return kerf(*grid, "--output", "csv", *flags).stdout.splitlines()[1:]

    whole = rows()
    assert len(set(whole)) == 54
    assert sorted(row for i in range(5) for row in rows("--shard", f"{i}/5")) == sorted(whole)
    assert rows("--shard", "60/61", "--report", "empty.html") == []


def test_a_run_is_the_one_that_simulate_makes(kerf, grid):
    runs = json.loads(kerf(*grid, "--output", "json").stdout)["runs"]
    flags = "--nodes a/nodes.csv --pods b/pods.csv --shuffle --load 1.3 --policy random --seed 3"
    (alone,) = json.loads(kerf("simulate", *flags.split(), "--output", "json").stdout)["runs"]
    assert [run for run in runs if run["policy"] == "random"][-1] == {
        **alone,
        "workload": "b/pods.csv",
    }


def test_a_summary_is_the_mean_and_deviation_of_its_runs(kerf, grid):
    result = json.loads(kerf(*grid, "--output", "json").stdout)
    values = [run["end"]["allocated_percent"] for run in result["runs"][:3]]
    expected = {"mean": statistics.mean(values), "deviation": statistics.stdev(values)}
    assert expected["deviation"] > 0
    assert result["summaries"][0]["allocated_percent"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--shard 2/2", "I from 0 to N-1"),
        ("--seed 5-1", "a range such as 1-10"),
        ("--policy fgd,magic", 'there is no policy "magic"'),
        ("--placements out.csv", "exactly one run, not 45"),
        ("--seeds 100000", "the limit is 100,000"),
        ("--nodes nodes.csv", "give both --nodes and --pods"),
    ],
)
def test_bad_usage_is_status_2_with_the_cause(kerf, flags, cause):
    assert cause in kerf("compare", *flags.split(), status=2).stderr
