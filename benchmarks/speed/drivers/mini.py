"""Runs each command in mini-swe-agent's Docker environment, on the image that is named."""

import json
import logging
import subprocess
import sys
import time

from minisweagent.environments.docker import DockerEnvironment

logging.disable()  # It logs to standard output.
environment = DockerEnvironment(image=sys.argv[1], run_args=["--rm", "--network=none"])
try:
    for line in sys.stdin:
        began = time.perf_counter()
        output = environment.execute({"command": json.loads(line)})["output"]
        print(json.dumps([time.perf_counter() - began, output]), flush=True)
finally:  # Its own clean-up goes on in the background for ten seconds.
    container, environment.container_id = environment.container_id, None
    subprocess.run(["docker", "rm", "--force", container], check=True, capture_output=True)
