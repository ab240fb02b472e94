"""Evaluate a model on two `torch.distributed` ranks, on the CPU. Needs `pip install torch`."""

import os
import sys
import tempfile
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import streameval as se
from streameval.integrations.torch import gather


def made_up_data():
    """1,001 samples, which two ranks cannot share evenly, and a model for them."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.rand(1001, generator=generator) < 0.3
    features = torch.randn(1001, generator=generator) + 1.5 * labels
    return TensorDataset(features, labels), lambda x: x - 1


def validate(model, dataset):
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    loader = DataLoader(dataset, batch_size=64, sampler=DistributedSampler(dataset, shuffle=False))
    ev, seen = se.BinaryEvaluator(threshold=0), 0  # The model gives logits.
    for features, labels in loader:
        # The sampler deals rows out in turn, and evens the ranks up by repeating some at the end.
        position = rank + ranks * torch.arange(seen, seen + len(labels))
        ev.update_many(labels, model(features), w=position < len(dataset))
        seen += len(labels)
    return gather(ev)


def run(rank, meeting):
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    dataset, model = made_up_data()
    total = validate(model, dataset)
    if rank == 0:
        print(total)
    distributed.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run, (Path(folder, "meeting").as_uri(),), nprocs=2)
