"""Nothing that a release has offered disappears."""

import contextlib
import json
import shutil

import pytest

from local_cluster.control_plane import CHART
from local_cluster.processes import eventually
from release import surface
from release.tour import taking_the_tour


@pytest.fixture(scope="module")
def tour(own_cluster):
    with taking_the_tour(own_cluster) as tour:
        yield tour


def lost(release, name, today):
    released = (release / "surface" / f"{name}.txt").read_text().splitlines()
    assert released
    return sorted(set(released) - today)


def test_every_flag_choice_and_variable_remains(release):
    assert lost(release, "flags", surface.flags()) == []


def test_every_field_of_output_and_every_route_of_the_dashboard_remains(release):
    assert lost(release, "output-fields", surface.output_fields(release / "stored")) == []


def test_every_chart_value_remains(release):
    assert lost(release, "chart-values", surface.chart_values(CHART)) == []


def test_every_crd_field_remains(release, own_cluster):
    assert lost(release, "crd-fields", surface.crd_fields(own_cluster)) == []


@pytest.mark.parametrize("name", surface.OF_THE_TOUR)
def test_all_that_the_running_programs_offer_remains(release, tour, name):
    def look():
        return lost(release, name, surface.OF_THE_TOUR[name](tour))

    with contextlib.suppress(TimeoutError):
        eventually(lambda: not look(), "the programs' next rounds", every=0.3)
    assert look() == []


@pytest.mark.parametrize(
    "old, new, gone",
    [
        ("-o,--output", "--output", ["top -o", "top -o csv", "top -o json"]),
        ("json|csv", "json", ["top --output csv", "top -o csv"]),
        ("($A_B, $C)", "($C)", ["top $A_B"]),
        ("  POD ", "  JOB ", ["top POD"]),
    ],
)
def test_a_loss_in_the_help_is_noticed(old, new, gone):
    text = (
        "Positionals:\n  POD    Which\n\nOptions:\n  -o,--output json|csv   Its form ($A_B, $C)\n"
    )
    before, after = (surface.flags_in(one, "top") for one in (text, text.replace(old, new)))
    assert sorted(before - after) == gone


def test_a_lost_or_retyped_field_is_noticed():
    before = surface.fields_in({"rows": [{"kept": 1, "lost": None}, {"retyped": 1}]}, "")
    after = surface.fields_in({"rows": [{"kept": 0.5, "retyped": "1", "new": 1}]}, "")
    assert before - after == {".rows[].lost", ".rows[].retyped number"}


def test_a_lost_label_or_kind_of_metric_is_noticed():
    before = surface.metrics_in('# TYPE m counter\nm{pod="a",cause="reclaim"} 1\n', "agent")
    after = surface.metrics_in('# TYPE m gauge\nm{name="a",cause="quota"} 1\n', "agent")
    assert before - after == {"agent m counter", "agent m {pod}", "agent m {cause=reclaim}"}


def test_a_lost_chart_value_or_choice_is_noticed(release, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    schema = json.loads((chart / "values.schema.json").read_text())
    del schema["properties"]["scheduler"]["properties"]["journalMiB"]
    schema["properties"]["logFormat"]["enum"].remove("text")
    (chart / "values.schema.json").write_text(json.dumps(schema))
    assert lost(release, "chart-values", surface.chart_values(chart)) == [
        'values.logFormat = "text"',
        "values.scheduler.journalMiB",
        "values.scheduler.journalMiB integer",
    ]
