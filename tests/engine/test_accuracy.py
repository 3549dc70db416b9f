"""A guard against regressions. The shipped weights have seen these sites, so these are no measure of accuracy."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("task", "site", "at_least"),
    [
        ("cold", "regenstrief", {"top1": 80, "top5": 94.5}),
        ("warm", "mimic4", {"top1": 73, "top5": 91.5}),
        ("paper", "labcorp", {"accuracy": 94, "ready": 76, "ready_right": 99}),
        ("audit", "mimic3", {"found": 83, "first50": 88, "fixed": 70}),
    ],
)
def test_the_batch_commands_keep_their_scores(shared, monkeypatch, task, site, at_least):
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(settings.INDEX_CACHE_DIR))
    command = [sys.executable, shared / "bench" / "score.py", task, site, "--json"]
    figures = json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)
    assert {name: figures[name] for name, floor in at_least.items() if not figures[name] >= floor} == {}
    assert figures.get("calibration", 0) < 8
