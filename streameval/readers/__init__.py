"""Files and pipes in, column batches out. `log.PredictionLog` is the way in."""
