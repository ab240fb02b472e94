"""Score streams that are hard to bin. Each takes a random generator and a length."""

import numpy as np
from scipy.special import expit


def _margins(rng, n, positives=0.5, gap=1.5):
    labels = rng.random(n) < positives
    return labels, rng.normal(size=n) + gap * (labels - 0.5)


def _shaped(shape, **settings):
    def stream(rng, n):
        labels, z = _margins(rng, n, **settings)
        return labels, shape(z, rng)

    return stream


def _some(rng, share, special, usual):
    return np.where(rng.random(len(usual)) < share, special, usual)


def _collapse(z, rng):
    return np.where(np.arange(len(z)) < len(z) // 2, expit(z), 0.37 + 5e-6 * np.tanh(z))


def _nested(z, rng):
    return 0.37 + np.tanh(z) * 10.0 ** -rng.choice([1, 4, 7, 10, 13], len(z))


def _wandering(z, rng):
    centres = 0.1 + 0.8 * rng.random(40)
    return _some(rng, 0.2, expit(z), centres[np.arange(len(z)) * 40 // len(z)] + 1e-7 * z)


# Scores pile up against both ends, where floats are no denser than anywhere else.
saturated = _shaped(lambda z, rng: 0.05 + 0.9 * expit(12 * z))

SYNTHETIC = {
    "balanced probabilities": _shaped(lambda z, rng: expit(1.5 * z)),
    "click model, 0.2% positive": _shaped(lambda z, rng: expit(z - 6.5), positives=0.002),
    "over-confident float32": _shaped(lambda z, rng: expit(12 * z).astype(np.float32)),
    "like naive Bayes, to 1e-100": _shaped(lambda z, rng: expit(50 * z)),
    "all within 0.37 ± 0.00005": _shaped(lambda z, rng: 0.37 + 5e-5 * np.tanh(z / 2)),
    "30% one default score": _shaped(lambda z, rng: _some(rng, 0.3, 0.37, expit(z))),
    "tanh(6z)": _shaped(lambda z, rng: np.tanh(6 * z)),
    "collapses halfway": _shaped(_collapse),
    "half rounded to one decimal": _shaped(
        lambda z, rng: _some(rng, 0.5, expit(z).round(1), expit(z))
    ),
    "logits": _shaped(lambda z, rng: 4 * z),
    "saturated percentages": _shaped(lambda z, rng: 100 * expit(10 * z)),
    "bands within bands": _shaped(_nested),
    "a band that wanders": _shaped(_wandering),
    "every magnitude": _shaped(
        lambda z, rng: np.sign(z) * 10.0 ** (60 * np.abs(z) - 150).clip(max=300)
    ),
}


def _fitted(make_model, method, outliers=0.0, features=20):
    def stream(rng, n):
        def draw(rows):
            labels = rng.random(rows) < 0.4
            # Features that repeat each other make naive Bayes over-confident.
            shared = rng.normal(size=(rows, 1)) + 1.5 * labels[:, None]
            x = (shared + 0.3 * rng.normal(size=(rows, features))).astype(np.float32)
            x[rng.random(rows) < outliers] *= 200
            return labels, x.astype(np.float64)

        labels, x = draw(600)
        predict = getattr(make_model().fit(x, labels), method)
        parts = []
        for start in range(0, n, 500_000):
            labels, x = draw(min(500_000, n - start))
            parts.append((labels, predict(x).reshape(len(x), -1)[:, -1]))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    return stream


def fitted_models():
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.svm import SVC

    return {
        "naive Bayes": _fitted(GaussianNB, "predict_proba", features=40),
        "logistic regression, outliers": _fitted(LogisticRegression, "predict_proba", 0.01),
        "boosting": _fitted(
            lambda: HistGradientBoostingClassifier(max_iter=40), "predict_proba", features=6
        ),
        # Far from every support vector, the margin is the intercept to many digits.
        "RBF SVM margins": _fitted(lambda: SVC(gamma=20), "decision_function", features=5),
    }
