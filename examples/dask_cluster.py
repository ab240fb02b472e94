"""Evaluate arrays and a DataFrame on a Dask cluster. Needs the `dask` extra."""

import dask.array as da
from distributed import Client

from streameval.integrations.dask import evaluate, evaluate_arrays


def main():
    rng, size = da.random.default_rng(0), {"size": 400_000, "chunks": 100_000}
    region = rng.integers(1, 4, **size)
    label = rng.random(**size) < 0.3
    score = 1 / (1 + da.exp(1 - label * region - rng.normal(**size)))
    print(evaluate_arrays(label, score), end="\n\n")

    frame = score.to_dask_dataframe("score").to_frame()
    frame = frame.assign(label=label.to_dask_dataframe(), region=region.to_dask_dataframe())
    print(evaluate(frame, "label", "score", by="region"))


if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        main()
