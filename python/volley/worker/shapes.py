"""Picks the runner for a job."""

from volley.runtime.functions import PythonFunction
from volley.worker.aggregates import AggregateRunner
from volley.worker.forms import FORMS
from volley.worker.frames import GroupRunner, MapRunner
from volley.worker.job import Job, Runner
from volley.worker.scalars import IteratorRunner, ScalarRunner


def load(job: Job) -> Runner:
    """Unpickles the job's functions."""
    function = job.calls[0].function
    streams = isinstance(function, PythonFunction) and FORMS[function.eval_type].streams
    if job.shape in ("aggregate", "window"):
        return AggregateRunner(job)
    if job.shape == "scalar":
        return IteratorRunner(job) if streams else ScalarRunner(job)
    return MapRunner(job) if streams else GroupRunner(job)
