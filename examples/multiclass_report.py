"""Evaluate a river model of seven classes as it learns, then print and draw a report.

The data is the UCI Image Segmentation set that comes with river. The picture is written to
multiclass_report.png in the current folder.
"""

from matplotlib.figure import Figure
from river import datasets, naive_bayes

import streameval as se
from streameval.report import plot_confusion, plot_roc

model = naive_bayes.GaussianNB()
by_part = se.Grouped(se.MulticlassEvaluator())

for features, label in datasets.ImageSegments():
    # The model has no scores until it has learned something, and it meets the classes one by one.
    if scores := model.predict_proba_one(features):
        part = "upper half" if features["region-centroid-row"] < 128 else "lower half"
        by_part.update(label, scores, key=part)
    model.learn_one(features, label)

total = by_part.total()
print(total, by_part, sep="\n\n")

recalls = total.recall(average=None)
worst = min(recalls, key=recalls.get)
print(f"\nThe class with the lowest recall is {worst}.\n\n{total[worst]}")

figure = Figure(figsize=(12, 5), layout="constrained")
left, right = figure.subplots(1, 2)
plot_confusion(total, left)
plot_roc(total, right)
figure.savefig("multiclass_report.png")
