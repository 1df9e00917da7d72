from codeturn.studies.batch import Batch
from codeturn.studies.jobs import Job
from codeturn.studies.pool import LocalPool


def run_batch(log, backend, tasks, player_for, rules, again=False):
    """One session on each task, one after another, as `codeturn run` plays them."""

    def job(task):
        player = player_for(task)
        return Job(task, player, rules.for_task(task, player.settings.get("strategy")))

    with LocalPool(backend) as pool, Batch(log, pool, again) as batch:
        yield from (played.state for played in batch.play_all(map(job, tasks)))
