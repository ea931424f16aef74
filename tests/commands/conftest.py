import json

import pytest

from local_cluster.emulated_nodes import with_agents_reports

NODES = """sn,cpu_milli,memory_mib,gpu,model
small,16000,65536,2,T4
mixed,64000,262144,4,RTX 3090|RTX 3070|RTX 3070|RTX 3070
"""

PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec
three-3070s,4000,8192,3,1000,3070
share-a,1000,1024,1,600,T4
share-b,1000,1024,1,600,T4
share-c,1000,1024,1,600,T4
no-gpu,20000,1024,0,0,
"""


@pytest.fixture
def inputs(tmp_path):
    """Writes nodes.csv and pods.csv, and gives the flags that name them."""
    (tmp_path / "nodes.csv").write_text(NODES)
    (tmp_path / "pods.csv").write_text(PODS)
    return ["--nodes", "nodes.csv", "--pods", "pods.csv"]


@pytest.fixture
def ask(kerf, tmp_path):
    """Runs an operator's command on a cluster of `objects`. Other arguments that are objects, or
    lists of them, become files."""

    def save(name, objects):
        (tmp_path / name).write_text(json.dumps(objects))
        return name

    def run(objects, *arguments, status=0):
        words = [
            save(f"{i}.json", one) if isinstance(one, (dict, list)) else one
            for i, one in enumerate(arguments)
        ]
        flags = [
            "--snapshot",
            save("cluster.json", with_agents_reports(objects)),
            "--output",
            "json",
        ]
        result = kerf(*words, *flags, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run
