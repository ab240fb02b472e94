import os
import runpy
import subprocess
import sys

import pytest

pytest.importorskip("torch", reason="PyTorch is not installed: pip install torch")

from engines import EXAMPLES

import streameval as se
from streameval.integrations.torch import gather

EXAMPLE = EXAMPLES / "torch_ranks.py"
RANK = """
import runpy, sys
from pathlib import Path
from torch import distributed
import streameval as se
from streameval.integrations.torch import gather

example, folder, rank = runpy.run_path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
distributed.init_process_group("gloo", (folder / "meeting").as_uri(), rank=rank, world_size=2)
dataset, model = example["made_up_data"]()
example["validate"](model, dataset).save(folder / f"padded-{rank}")

cm = se.ConfusionMatrix()
cm.update(*[("cat", "cat"), ("fox", "dog")][rank])
gather(cm).update("cat", "cat")
gather(cm).save(folder / f"again-{rank}")
cm.save(folder / f"own-{rank}")

alone = distributed.new_group([0])
gather(cm, alone).save(folder / f"alone-{rank}")
try:
    gather(se.BinaryEvaluator(threshold=rank))
except ValueError as error:
    (folder / f"error-{rank}").write_text(str(error))
distributed.destroy_process_group()
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder of what two ranks have saved."""
    folder = tmp_path_factory.mktemp("ranks")
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-c", RANK, EXAMPLE, folder]
    ranks = [subprocess.Popen([*command, rank], env=env) for rank in "01"]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return folder


@pytest.fixture(scope="module")
def one_pass():
    dataset, model = runpy.run_path(str(EXAMPLE))["made_up_data"]()
    features, labels = dataset.tensors
    ev = se.BinaryEvaluator(threshold=0)
    ev.update_many(labels, model(features))
    return ev


@pytest.mark.parametrize("rank", [0, 1])
def test_every_rank_gets_the_bytes_of_one_pass_despite_padding(saved, one_pass, rank):
    assert (saved / f"padded-{rank}").read_bytes() == one_pass.to_bytes()


@pytest.mark.parametrize("rank", [0, 1])
def test_gathering_again_counts_nothing_twice(saved, rank):
    assert se.load(saved / f"again-{rank}").matrix().tolist() == [[1, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert se.load(saved / f"own-{rank}").n == 1


@pytest.mark.parametrize("rank", [0, 1])
def test_a_group_gathers_only_its_own_ranks(saved, rank):
    assert se.load(saved / f"alone-{rank}") == se.load(saved / f"own-{rank}")


@pytest.mark.parametrize("rank", [0, 1])
def test_settings_that_differ_fail_on_every_rank(saved, rank):
    assert "different thresholds: 0.0 and 1.0" in (saved / f"error-{rank}").read_text()


def test_without_a_process_group_it_is_a_copy(one_pass):
    assert gather(one_pass) == one_pass
    assert gather(one_pass) is not one_pass
    with pytest.raises(TypeError, match="cannot gather a float"):
        gather(0.5)


def test_the_example(one_pass):
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=120)
    assert done.stdout == f"{one_pass}\n", done.stderr
