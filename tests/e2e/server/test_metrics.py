import re
import shlex
from urllib.parse import quote

import yaml

from command import ROOT
from harness import wait_until


def test_what_is_issued_is_counted(server):
    server.next("fast", "count=5")
    server.next(quote('"{seq:1}'), "count=3")
    assert server.http("POST", "/v1/series/missing/next").status == 404
    server.wire().pipeline(["BIZID.NEXT fast"] * 10 + ["INCR a", "INCR b", "BIZID.NEXT order"])
    metrics = server.metrics()
    assert {name: value for name, value in metrics.items() if value and re.match(
        "bizid_(numbers|requests)_total|bizid_ready", name)} == {
        'bizid_numbers_total{protocol="http",series="fast"}': 5,
        'bizid_numbers_total{protocol="http",series="\\"{seq:1}"}': 3,
        'bizid_numbers_total{protocol="resp",series="fast"}': 10,
        'bizid_numbers_total{protocol="resp",series="(INCR)"}': 2,
        'bizid_requests_total{protocol="http",outcome="ok"}': 2,
        'bizid_requests_total{protocol="http",outcome="not-found"}': 1,
        'bizid_requests_total{protocol="resp",outcome="ok"}': 12,
        'bizid_requests_total{protocol="resp",outcome="invalid"}': 1,
        "bizid_ready": 1}
    assert metrics['bizid_request_duration_seconds_bucket{protocol="resp",le="+Inf"}'] >= 1
    used = 'bizid_capacity_used_ratio{series="\\"{seq:1}"}'
    assert round(wait_until(lambda: server.metrics().get(used)), 3) == 0.333
    wait_until(lambda: sum(server.http("GET", "/v1/activity").json["series"]["fast"]) == 15)


def test_labels_are_bounded(embedded, serve):
    embedded("series", "apply", "-",
             input="".join(f"[s{i}]\ntemplate=S{i}-{{seq}}\n" for i in range(210)))
    server = serve()
    server.wire().pipeline([f"BIZID.NEXT s{i}" for i in range(210)])
    metrics = server.metrics()
    assert sum(name.startswith("bizid_numbers_total") for name in metrics) == 201
    assert metrics['bizid_numbers_total{protocol="resp",series="(other)"}'] == 10
    wait_until(lambda: sum("capacity" in name for name in server.metrics()) == 200)


def test_the_alert_rules_use_metrics_that_exist(server):
    [group] = yaml.safe_load((ROOT / "packaging/alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"bizid_\w+", rule["expr"])}
    assert len(used) > 5
    wait_until(lambda: used <= {name.partition("{")[0] for name in server.metrics()})


def test_the_log_is_logfmt(server):
    server.next(quote('"{seq:1}'), "count=9")
    assert server.process.stop() == 0
    lines = [line for line in server.log.splitlines() if not line.startswith("listening on")]
    records = [dict(field.split("=", 1) for field in shlex.split(line)) for line in lines]
    assert all({"time", "level", "message"} <= record.keys() for record in records)
    assert any(record["level"] == "warning" and '"' in record["message"] for record in records)
    assert records[-1]["message"] == "draining"
