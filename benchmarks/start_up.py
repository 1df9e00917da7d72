"""Whole commands, against only importing the two libraries that they put off until needed."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 7
BASELINE = "import litellm, docker"
COMMANDS = (
    "--help",
    "tasks",
    "sessions",
    "run starter/bash-01 --player reference --sandbox local --again",
)


def timed(arguments: list[str], home: str) -> float:
    settings = {"CODETURN_HOME": home, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, check=True, capture_output=True
    )
    return time.perf_counter() - began


def main() -> None:
    contenders = {BASELINE: ["-c", BASELINE]}
    contenders |= {f"codeturn {line}": ["-m", "codeturn", *line.split()] for line in COMMANDS}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory() as home:
        for _ in range(ROUNDS):
            for name, arguments in contenders.items():
                times[name].append(timed(arguments, home))
    baseline = statistics.median(times[BASELINE])
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"{median * 1000:6.0f} ms  {baseline / median:5.1f} times as fast  {name}")


if __name__ == "__main__":
    main()
