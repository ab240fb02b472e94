"""A fraud model behind four gunicorn workers, with late labels and a drop that raises an alert.

    python examples/monitor_service.py

starts the service on this machine, replays 20 days of payments through it, and prints what the
monitor saw. A feature breaks on day 12. Only frauds get a label, up to 3 days late, at any worker.
To run the service alone: gunicorn --chdir examples -w 4 "monitor_service:create_app('fraud.db')"
"""

import json
import math
import random
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from prometheus_client import CollectorRegistry, make_wsgi_app

import streameval as se
from streameval.integrations.prometheus import MonitorCollector
from streameval.monitor import Drop

DAY = 86_400
FIRST_DAY = (time.time() // DAY - 21) * DAY
DAYS, BREAKS_ON = 20, 12


def open_monitor(path):
    return se.Monitor(
        path,
        threshold=0.5,
        label_wait="3d",
        default_label=0,  # a payment that nobody disputes was not a fraud
        slice_by=("country",),
        alerts=[Drop("roc_auc", reference=(FIRST_DAY, FIRST_DAY + 7 * DAY))],
    )


def predict(payment):
    return 1 / (1 + math.exp(4 - 1.5 * payment["amount"] - 2 * payment["velocity"]))


def create_app(path):
    """Called once in each worker."""
    monitor = open_monitor(path)
    registry = CollectorRegistry()
    registry.register(MonitorCollector(monitor))
    metrics = make_wsgi_app(registry)

    def app(request, respond):
        if request["PATH_INFO"] == "/metrics":
            return metrics(request, respond)
        scores = []
        for item in json.load(request["wsgi.input"]):
            if request["PATH_INFO"] == "/predict":
                scores.append(predict(item))
                # A live service leaves out `t`; this one is replaying the past.
                tags = {"country": item["country"]}
                monitor.log_prediction(item["id"], scores[-1], t=item["t"], tags=tags)
            else:
                monitor.log_label(item["id"], 1)
        respond("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(scores).encode()]

    return app


def replay(url):
    def post(route, items):
        urllib.request.urlopen(url + route, json.dumps(items).encode(), timeout=60).close()

    rng, disputes = random.Random(0), {}
    for hour in range(DAYS * 24):
        payments = []
        for number in range(100):
            fraud, broken = rng.random() < 0.05, hour >= BREAKS_ON * 24
            payments.append(
                {
                    "id": f"{hour}-{number}",
                    "t": FIRST_DAY + hour * 3600 + number * 36,
                    "country": rng.choice(["DE", "FR"]),
                    "amount": rng.gauss(1.0 * fraud, 1),
                    "velocity": rng.gauss(1.5 * (fraud and not broken), 1),
                }
            )
            if fraud:
                disputes.setdefault(hour + rng.randrange(72), []).append({"id": f"{hour}-{number}"})
        post("/predict", payments)
        post("/dispute", disputes.pop(hour, []))


def report(monitor):
    for row in monitor.history("1d"):
        auc = "held back" if row["roc_auc"] is None else f"AUC {row['roc_auc']:.3f}"
        print(f"{row['start'][:10]}  flagged {row['flag_rate']:.1%}  {auc}")
    status = monitor.status()
    print(f"{status['counted']:,} counted, {status['pending']:,} pending")
    for problem in status["problems"]:
        print(problem)
    for alert in (alert for alert in monitor.alerts() if alert["state"] == "firing"):
        print(f"firing since {alert['since'][:10]}, {alert['slice'] or 'overall'}:")
        print(f"  {alert['message']}")


def main():
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as port:
        path = str(Path(folder) / "fraud.db")
        command = [sys.executable, "-m", "gunicorn", "--workers", "4", "--log-level", "warning"]
        command += ["--chdir", str(Path(__file__).parent), "--bind", f"fd://{port.fileno()}"]
        command += [f"monitor_service:create_app({path!r})"]
        with subprocess.Popen(command, pass_fds=[port.fileno()]) as service:
            try:
                url = f"http://127.0.0.1:{port.getsockname()[1]}"
                replay(url)
                scrape = urllib.request.urlopen(url + "/metrics", timeout=60).read().decode()
            finally:
                service.terminate()  # each worker writes what it holds as it exits
        with open_monitor(path) as monitor:
            report(monitor)
        print(*(line for line in scrape.splitlines() if line.startswith("streameval_alerts")))


if __name__ == "__main__":
    main()
