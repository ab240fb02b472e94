"""A river model meets a change in its data. A window shows the dip that the total hides."""

import itertools

from matplotlib.figure import Figure
from river import datasets, linear_model, preprocessing

import streameval as se

CHANGE_AT = 6000
stream = itertools.chain(
    datasets.synth.Sine(classification_function=0, seed=1).take(CHANGE_AT),
    datasets.synth.Sine(classification_function=2, seed=2).take(4000),
)
model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
total = se.BinaryEvaluator()
recent = se.Window(se.BinaryEvaluator(), size=300)

history = []
for features, label in stream:
    probabilities = model.predict_proba_one(features)
    total.update(label, probabilities)
    recent.update(label, probabilities)
    model.learn_one(features, label)
    if total.n >= recent.size:
        history.append((total.n, total.roc_auc(), recent.current().roc_auc()))

samples, total_auc, recent_auc = zip(*history, strict=True)
figure = Figure(figsize=(8, 4), layout="constrained")
ax = figure.subplots()
ax.plot(samples, recent_auc, label=f"last {recent.size} samples")
ax.plot(samples, total_auc, label="all samples")
ax.axvline(CHANGE_AT, color="grey", linestyle=":", label="the data changes")
ax.set(xlabel="samples", ylabel="ROC AUC")
ax.legend(loc="lower left")
figure.savefig("drift.png", dpi=120)

print(f"Lowest ROC AUC after the change, in the window: {min(recent_auc[CHANGE_AT - 300 :]):.3f}")
print(f"Lowest ROC AUC after the change, in total:      {min(total_auc[CHANGE_AT - 300 :]):.3f}")
print("Wrote drift.png")
