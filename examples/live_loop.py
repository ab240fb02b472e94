"""Score a river model while it learns: predict, update the evaluator, then learn."""

from river import datasets, linear_model, preprocessing

import streameval as se

model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
ev = se.BinaryEvaluator()

for features, label in datasets.Phishing():
    ev.update(label, model.predict_proba_one(features))
    model.learn_one(features, label)
    if ev.n % 250 == 0:
        print(f"after {ev.n:5,} samples: F1 {ev.f1():.3f}, ROC AUC {ev.roc_auc():.3f}")

print(f"\n{ev}\n")
low, high = ev.interval("roc_auc")
print(f"95% interval of the ROC AUC: {low:.3f} to {high:.3f}")
threshold = ev.best_threshold("recall", min_precision=0.95)
print(f"At {threshold:.3f}, precision is 95% and recall {ev.confusion(threshold).recall():.1%}.")
