"""BigCodeBench's evaluator: its check, process pool and limits, without its downloads.

This runs inside a sandbox, with a file of solutions and tests, and a number of workers.
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas  # noqa: F401  Its command has loaded these two, through `datasets`, before it forks.
import requests  # noqa: F401
from bigcodebench.eval import untrusted_check


def passes(program: list[str]) -> bool:
    return untrusted_check(*program, "task_func", 30 * 1024, 30 * 1024, 10, 1, 20)[0] == "pass"


programs = json.loads(Path(sys.argv[1]).read_bytes())
began = time.perf_counter()
with ProcessPoolExecutor(int(sys.argv[2])) as pool:
    verdicts = list(pool.map(passes, programs))
print(json.dumps([time.perf_counter() - began, verdicts]))
