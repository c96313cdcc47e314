"""Picks the runner for a job."""

from volley.runtime.functions import PythonFunction
from volley.worker.aggregates import AggregateRunner
from volley.worker.forms import FORMS
from volley.worker.frames import GroupRunner, MapRunner
from volley.worker.job import Job, Runner
from volley.worker.scalars import IteratorRunner, ScalarRunner


def streams(job: Job) -> bool:
    """What the job's runner will say, without loading its functions."""
    function = job.calls[0].function
    return isinstance(function, PythonFunction) and FORMS[function.eval_type].streams


def load(job: Job) -> Runner:
    """Unpickles the job's functions."""
    if job.shape in ("aggregate", "window"):
        return AggregateRunner(job)
    if job.shape == "scalar":
        return IteratorRunner(job) if streams(job) else ScalarRunner(job)
    return MapRunner(job) if streams(job) else GroupRunner(job)
