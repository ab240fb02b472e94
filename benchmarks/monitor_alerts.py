"""How often alerts fire for an unchanged model, and how soon they catch a drop, beside ADWIN.

Each window has 5,000 samples, 30% positive, in 20 slices. ADWIN watches the errors at the
threshold, as river's documentation does, with its default confidence.

Sliding windows are a week of 1,000 samples a day in 4 slices, judged at every midnight.
"""

from collections import Counter
from statistics import NormalDist

import numpy as np
from river.drift import ADWIN

from streameval.monitor import Drift, Drop, Floor, Monitor

SAMPLES, SLICES, HOUR, DAY = 5000, 20, 3600, 86_400
AUC, DROP = 0.85, 0.03
REFERENCE_WINDOWS = 10
OURS, WHOLE, EACH = "streameval, overall and per slice", "ADWIN, overall", "ADWIN, per slice too"


def rules(reference, window):
    return [
        Drop("roc_auc", reference, window=window),
        Drop("recall", reference, window=window),
        Floor("precision", 0.55, window=window),
        Drift(reference, window=window),
    ]


def write_pane(monitor, rng, number, auc, samples, slices):
    """Gives each sample's label, score and slice."""
    apart = 2**0.5 * NormalDist().inv_cdf(auc)
    y = rng.random(samples) < 0.3
    score = 1 / (1 + np.exp(-rng.normal(size=samples) - apart * (y - 0.5)))
    tags, ids = rng.integers(slices, size=samples), np.arange(samples) + number * samples
    predictions = {"id": ids, "y_pred": score, "t": number * monitor.settings.step, "slice": tags}
    monitor.write(predictions, {"id": ids, "y_true": y})
    return y, score, tags


class Simulation:
    def __init__(self, seed, peers):
        self.rng = np.random.default_rng(seed)
        self.window = 0
        alerts = rules((0, REFERENCE_WINDOWS * HOUR), "1h")
        self.monitor = Monitor(label_wait="1h", grace=0, slice_by="slice", alerts=alerts)
        self.detectors = [ADWIN() for _ in range(SLICES + 1) if peers]
        for _ in range(REFERENCE_WINDOWS):
            self.step(AUC)

    def step(self, auc):
        """Run one window. Returns who raised any alarm, and the monitor's firing alerts."""
        y, score, slices = write_pane(self.monitor, self.rng, self.window, auc, SAMPLES, SLICES)
        self.window += 1
        firing = [alert for alert in self.monitor.alerts() if alert["state"] == "firing"]

        wrong = (score >= 0.5) != y
        streams = [wrong, *(wrong[slices == k] for k in range(SLICES))]
        seen = [detects(*pair) for pair in zip(self.detectors, streams, strict=False)]
        alarms = {OURS: bool(firing), WHOLE: any(seen[:1]), EACH: any(seen)}
        return {name for name, raised in alarms.items() if raised}, firing


def detects(detector, errors):
    detected = False
    for error in errors.tolist():
        detector.update(error)
        detected |= detector.drift_detected
    return detected


def simulate(seed, quiet_windows, drops, peers=True):
    """Count the windows with a false alarm, and the drops caught within two windows."""
    run, false_alarms, caught = Simulation(seed, peers), Counter(), Counter()
    for _ in range(quiet_windows):
        false_alarms.update(run.step(AUC)[0])
    for _ in range(drops):
        alarmed = set()
        for _ in range(2):
            alarms, firing = run.step(AUC - DROP)
            alarmed |= alarms - {OURS}
            # Only the right alert, newly raised, is a catch for the monitor.
            if any(a["rule"].startswith("roc_auc") and a["slice"] is None for a in firing):
                alarmed.add(OURS)
        caught.update(alarmed)
        while any(a["slice"] is None for a in run.step(AUC)[1]):
            pass
        # ADWIN compares with what it has seen, so give it a healthy history again.
        run.step(AUC)
    run.monitor.close()
    return false_alarms, caught


def slide(seed, weeks):
    """Count the weeks in which an alert began for an unchanged model."""
    rng, began, before = np.random.default_rng(seed), set(), set()
    settings = {"step": "1d", "label_wait": "1d", "grace": 0, "retain": None, "slice_by": "slice"}
    with Monitor(**settings, alerts=rules((0, 28 * DAY), "7d")) as monitor:
        for day in range(28 + 6 + 7 * weeks):
            write_pane(monitor, rng, day, AUC, 1000, 4)
            alerts = monitor.alerts()
            firing = {(a["rule"], str(a["slice"])) for a in alerts if a["state"] == "firing"}
            if firing - before:
                began.add((day - 34) // 7)
            before = firing
    return len(began)


def main(seeds=4, quiet_windows=200, drops=15, weeks=200):
    runs = [simulate(seed, quiet_windows, drops) for seed in range(seeds)]
    false_alarms, caught = (sum(counts, Counter()) for counts in zip(*runs, strict=True))
    windows, trials = seeds * quiet_windows, seeds * drops
    print("\n### Monitor alerts\n")
    print("| detector | windows with a false alarm | AUC drops of 0.03 caught in two windows |")
    print("|---|---|---|")
    for name in (OURS, WHOLE, EACH):
        print(f"| {name} | {false_alarms[name]} of {windows} | {caught[name]} of {trials} |")
    met = false_alarms[OURS] <= windows / 200 and caught[OURS] >= 0.95 * trials
    print(f"| target | 1 in 200 | 95%{'' if met else ' **missed**'} |")
    alarmed = sum(slide(seed, weeks) for seed in range(seeds))
    missed = "" if alarmed <= seeds * weeks / 200 else " **missed**"
    print("\n| sliding windows of 7 days | weeks with a false alarm |\n|---|---|")
    print(f"| {OURS} | {alarmed} of {seeds * weeks} |\n| target | 1 in 200{missed} |")


if __name__ == "__main__":
    main()
