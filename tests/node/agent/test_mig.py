"""What the agent offers and checks of GPUs with MIG, without a cluster."""

import pytest

from support.node.mig_cards import A30, A100, H100, MigCards

DYNAMIC = "--mig-strategy dynamic"


def offered(machine):
    resources = machine.inspect(DYNAMIC)["resources"]
    return {name.removeprefix("nvidia.com/"): count for name, count in resources.items()}


def test_a_gpu_is_offered_in_the_modes_that_it_can_reach_without_a_reset(machine):
    MigCards(machine, H100)
    assert offered(machine) == {
        "gpu": 1,
        "kerf.dev/gpu-milli": 1000,
        **{"mig-1g.10gb": 7, "mig-1g.20gb": 4, "mig-2g.20gb": 3},
        **{"mig-3g.40gb": 2, "mig-4g.40gb": 1, "mig-7g.80gb": 1},
    }
    MigCards(machine, A100, A30 | {"mig": []})
    assert offered(machine) == {
        "gpu": 1,
        "kerf.dev/gpu-milli": 1000,
        **{"mig-1g.6gb": 4, "mig-2g.12gb": 2, "mig-4g.24gb": 1},
    }
    profiles = machine.inspect(DYNAMIC)["gpus"][1]["migProfiles"]
    assert profiles[1]["placements"] == {"0": 0x0F, "2": 0xF0}


def test_a_gpu_with_a_static_layout_keeps_it(machine):
    MigCards(machine, A100 | {"mig": [{"profile": "3g.20gb", "memoryMiB": 20096}]})
    assert offered(machine) == {"mig-3g.20gb": 1}


def test_without_the_api_server_the_agent_says_what_it_needs(machine):
    MigCards(machine, H100)
    agent = machine.start(DYNAMIC)
    assert agent.process.wait(30) == 2
    assert "dynamic needs the API server" in agent.log()


def test_check_changes_mig_only_when_told_and_puts_everything_back(machine):
    cards = MigCards(machine, H100)
    findings = machine.check()
    assert "3g.40gb at 0,4" in findings["MIG profiles"]["detail"]
    assert "--change-mig" in findings["MIG instances"]["detail"]
    assert not cards.file.exists()
    findings = machine.check("--change-mig")
    assert findings["MIG instances"]["detail"] == "1g.10gb at 6, and 4g.40gb at 0"
    assert {findings[f"MIG {step}"]["result"] for step in ("on", "removal", "off")} == {"passed"}
    assert cards.state() == {"instances": [], "on": False}


@pytest.mark.parametrize(
    "card, subject, cause",
    [
        (H100 | {"monitored": True}, "MIG on", "In use by another client"),
        (H100 | {"processes": [{"pid": 7}]}, "MIG on", "In use by another client"),
        (A100, "MIG instances", "needs a reset"),
        (A100 | {"computeCapability": "0.0"}, "MIG on", "GPU requires reset"),
        (A100 | {"mig": [{"profile": "1g.5gb"}]}, "MIG instances", "has instances already"),
    ],
)
def test_a_refused_change_is_explained_and_nothing_stays_pending(machine, card, subject, cause):
    cards = MigCards(machine, card)
    assert cause in machine.check("--change-mig")[subject]["detail"]
    assert "pending" not in cards.state() and not cards.state().get("on") and not cards.instances()


@pytest.mark.parametrize(
    "call", ["nvmlDeviceGetMigMode", "nvmlDeviceGetGpuInstances", "nvmlGpuInstanceGetInfo"]
)
def test_a_gpu_whose_layout_cannot_be_read_is_left_out_and_not_taken_for_empty(machine, call):
    MigCards(machine, H100 | {"failing": [call]}, A100).create_by_hand("3g.40gb", 4)
    found = machine.inspect(DYNAMIC)
    assert [one["index"] for one in found["gpus"]] == [1]
    assert "GPU 0 is left out: reading its MIG layout" in found["warnings"]
