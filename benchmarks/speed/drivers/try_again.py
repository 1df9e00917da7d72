"""Plays logged episodes in InterCode's BashEnv, grading every turn as its own experiments do.

The two containers that the environment looks for, by the name that is given, are running already.
"""

import json
import sys
import time

from intercode.envs.bash import bash_env

name, tasks = sys.argv[1:]
bash_env.IMAGE_TO_SETTINGS[name] = bash_env.IMAGE_TO_SETTINGS["intercode-nl2bash"]
environment = bash_env.BashEnv(name, data_path=tasks)
for line in sys.stdin:
    position, actions = json.loads(line)
    began, rewards = time.perf_counter(), []
    environment.reset(position)
    for action in actions:
        environment.step(action)
        rewards.append(environment.step("submit")[1])
        if rewards[-1] == 1:
            break
    print(json.dumps([time.perf_counter() - began, rewards]), flush=True)
