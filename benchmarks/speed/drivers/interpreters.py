"""A fresh interpreter for each solution and its tests.

This runs inside a sandbox, with a file of solutions and tests, and a number of workers.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def passes(program: list[str]) -> bool:
    source = "\n".join(program).encode()
    return subprocess.run([sys.executable, "-"], input=source, capture_output=True).returncode == 0


programs = json.loads(Path(sys.argv[1]).read_bytes())
began = time.perf_counter()
with ThreadPoolExecutor(int(sys.argv[2])) as pool:
    verdicts = list(pool.map(passes, programs))
print(json.dumps([time.perf_counter() - began, verdicts]))
