"""Runs the named contender: a job on each line of stdin, and a line of stdout for each result."""

import importlib
import json
import os
import sys
import time

results = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # What a library prints must not pass for a result.
contender = importlib.import_module(sys.argv[1])
for line in sys.stdin:
    job = json.loads(line)
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = contender.debate(job)
    spent = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    print(json.dumps(spent | {"outcome": outcome}), file=results, flush=True)
