"""Two epochs in two Lightning processes, and a third resumed. Each rank saves what it saw."""

import json
import sys
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import TensorBoardLogger
from torch.utils.data import DataLoader, TensorDataset

import streameval as se
from streameval.integrations.torch import Metric

ROWS = 96
GENERATOR = torch.Generator().manual_seed(0)
LABELS = torch.randint(2, (ROWS,), generator=GENERATOR)
NOISE = torch.rand(ROWS, generator=GENERATOR)


def scores(epoch, labels=LABELS, noise=NOISE):
    """They improve by a known step in each epoch, so a state that was not reset shows."""
    return noise / 2 + labels * epoch / 10


class Model(pl.LightningModule):
    def __init__(self, seen):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), seen
        self.train_auc = Metric(se.BinaryEvaluator())
        self.val_f1 = Metric(se.BinaryEvaluator(threshold=0.3), "f1")

    def training_step(self, batch):
        self.train_auc(scores(self.current_epoch, *batch), batch[0])
        self.log("train/auc", self.train_auc, on_step=True, on_epoch=True)
        return self.weight.square().sum()

    def validation_step(self, batch):
        self.val_f1.update(scores(self.current_epoch, *batch), batch[0])
        self.log("f1", self.val_f1)

    def on_validation_epoch_end(self):
        self.log_dict(self.val_f1.metrics("val/"))

    def on_train_epoch_end(self):
        self.seen.append({name: x.item() for name, x in self.trainer.callback_metrics.items()})

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


if __name__ == "__main__":
    folder, seen = Path(sys.argv[1]), []
    loader = DataLoader(TensorDataset(LABELS, NOISE), batch_size=16)
    for epochs, checkpoint in (2, None), (3, folder / "epoch=1.ckpt"):
        trainer = pl.Trainer(
            accelerator="cpu",
            devices=2,
            strategy="ddp",
            max_epochs=epochs,
            num_sanity_val_steps=0,
            enable_progress_bar=False,
            enable_model_summary=False,
            logger=TensorBoardLogger(folder, version=0),
            callbacks=[pl.callbacks.ModelCheckpoint(folder, "{epoch}")],
        )
        trainer.fit(Model(seen), loader, loader, ckpt_path=checkpoint)

    saved = Metric(se.BinaryEvaluator())
    saved.update(NOISE, LABELS)
    loaded = Metric(se.BinaryEvaluator())
    loaded.load_state_dict(trainer.strategy.broadcast(saved.state_dict()))
    result = {"epochs": seen, "loaded": loaded.gathered().n}
    (folder / f"rank-{trainer.global_rank}.json").write_text(json.dumps(result))
