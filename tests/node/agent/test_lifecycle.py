import json
import signal

from support.node.agent_fixtures import THE_3070S, THE_3090, WORKSTATION
from local_cluster.processes import eventually

QUICKLY = "--health-recovery-seconds 0"


def restart(machine, flags=""):
    machine.agents[-1].kill()
    machine.kubelet.await_counts({})
    return machine.start(flags)


def test_a_gpu_that_falls_off_the_bus_fails_alone_and_returns(machine):
    machine.start(QUICKLY)
    machine.kubelet.await_counts({"gpu": 4})
    machine.change_gpu(0, lost=True)
    machine.kubelet.await_counts({"gpu": 3})
    assert machine.kubelet.plugins["gpu"].healthy() == THE_3070S
    machine.change_gpu(0)
    machine.kubelet.await_counts({"gpu": 4})


def test_a_gpu_that_fails_at_start_up_is_offered_once_it_works(machine):
    machine.change_gpu(1, lost=True)
    machine.start(QUICKLY).await_log("GPU 1 is left out: GPU is lost")
    machine.kubelet.await_counts({"gpu": 3})
    machine.change_gpu(1)
    machine.kubelet.await_counts({"gpu": 4})


def test_a_fault_is_remembered_until_the_gpu_is_reset(machine):
    machine.start()
    machine.kubelet.await_counts({"gpu": 4})
    faulty = [
        WORKSTATION[0] | {"xids": [13, 31]},
        WORKSTATION[1] | {"xids": [48], "needsReset": True},
    ]
    machine.set_gpus(faulty + WORKSTATION[2:])
    machine.kubelet.await_counts({"gpu": 3})
    restart(machine, QUICKLY)
    machine.kubelet.await_counts({"gpu": 3})
    assert THE_3070S[0] not in machine.kubelet.plugins["gpu"].healthy()
    machine.set_gpus(WORKSTATION)
    machine.kubelet.await_counts({"gpu": 4})


def test_an_xid_in_one_mig_instance_spares_the_others(machine):
    gpu = {"product": "A100", "mig": [{"profile": "1g.5gb", "uuid": name} for name in "ab"]}
    machine.set_gpus([gpu])
    machine.start("--mig-strategy single")
    machine.kubelet.await_counts({"gpu": 2})
    machine.set_gpus([gpu | {"xids": [{"xid": 94, "gpuInstance": 1}]}])
    machine.kubelet.await_counts({"gpu": 1})
    assert machine.kubelet.plugins["gpu"].healthy() == ["b"]


def test_after_a_reboot_allocations_follow_uuids_and_a_removed_gpu_is_forgotten(machine):
    machine.start("--model-resources split")
    machine.kubelet.await_counts({"gpu-3090": 1, "gpu-3070": 3})
    before = machine.kubelet.plugins["gpu-3090"].allocate(THE_3090)
    machine.agents[0].kill()
    state = machine.folder / "device-plugins/kerf/state.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"bootId": "an earlier one"}))
    machine.set_gpus(WORKSTATION[2::-1])
    restart(machine, "--model-resources split")
    machine.kubelet.await_counts({"gpu-3090": 1, "gpu-3070": 2})
    assert len(machine.kubelet.plugins["gpu-3070"].devices) == 2
    assert machine.kubelet.plugins["gpu-3090"].allocate(THE_3090) == before


def test_state_of_version_1_is_read_and_a_spoilt_file_is_kept(machine):
    (machine.folder / "device-plugins/kerf").mkdir()
    state = {"version": 1, "bootId": "x", "faults": {THE_3090: "Xid 79"}, "gpus": WORKSTATION[:1]}
    machine.write("device-plugins/kerf/state.json", json.dumps(state))
    machine.start()
    machine.kubelet.await_counts({"gpu": 3})
    machine.write("device-plugins/kerf/state.json", '{"version": 1, "fau')
    restart(machine)
    machine.kubelet.await_counts({"gpu": 4})
    (kept,) = machine.folder.glob("device-plugins/kerf/*unreadable*")
    assert kept.read_text() == '{"version": 1, "fau'


def test_it_registers_again_for_a_new_kubelet_and_on_sighup(machine):
    agent = machine.start()
    machine.kubelet.await_counts({"gpu": 4})
    machine.kubelet.stop()
    machine.kubelet.start()
    machine.kubelet.await_counts({"gpu": 4})
    machine.set_gpus(WORKSTATION + [{"product": "T4"}])
    agent.process.send_signal(signal.SIGHUP)
    machine.kubelet.await_counts({"gpu": 5})


def test_a_changed_config_applies_and_a_bad_one_does_not(machine):
    agent = machine.start("", "flags: {modelResources: split}")
    machine.kubelet.await_counts({"gpu-3090": 1, "gpu-3070": 3})
    machine.write("config.yaml", "flags: {modelResources: maybe}")
    agent.await_log("keeping the last good config: config.yaml:1: flags.modelResources")
    assert machine.kubelet.counts() == {"gpu-3090": 1, "gpu-3070": 3}
    machine.write("config.yaml", "flags: {modelResources: off}")
    machine.kubelet.await_counts({"gpu": 4})


def test_without_a_driver_it_exits_or_waits_as_told(machine):
    machine.set_gpus(WORKSTATION, driverLoaded=False)
    assert machine.start().process.wait() == 1
    assert "Driver Not Loaded" in machine.agents[0].log()
    machine.start(f"{QUICKLY} --listen 127.0.0.1:0", FAIL_ON_INIT_ERROR="false")
    assert [machine.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    machine.set_gpus(WORKSTATION)
    machine.kubelet.await_counts({"gpu": 4})
    eventually(lambda: machine.get("/readyz")[0] == 200, "readiness")


def test_metrics_name_the_pod_that_holds_each_gpu(machine):
    machine.change_gpu(0, busyPercent=40, product='A "quoted"\nname')
    machine.kubelet.holders["trainer"] = ("gpu", [THE_3090])
    machine.start("--listen 127.0.0.1:0")
    lines = eventually(lambda: machine.get("/metrics")[1], "metrics").splitlines()
    values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    gpu = f'gpu="0",uuid="{THE_3090}"'
    assert float(values[f"kerf_gpu_busy_ratio{{{gpu}}}"]) == 0.4
    holder = 'namespace="team",pod="trainer",container="main",resource="nvidia.com/gpu"'
    assert values[f"kerf_gpu_held_devices{{{gpu},{holder}}}"] == "1"
    assert f'kerf_gpu_info{{{gpu},product="A \\"quoted\\"\\nname",model="a-quoted-name"}}' in values
