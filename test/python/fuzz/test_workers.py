"""A job that crashes, hangs or spoils its process takes no other job with it."""

import os
import time

import pytest

from fuzz import workers


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_each_mishap_costs_one_job():
    jobs, spoilt = iter(["first", "crash", "second", "hang", "spoil", "third"]), []

    def work(job):
        if job == "crash":
            os._exit(7)
        time.sleep(60 * (job == "hang"))
        yield "in a spoilt process" if spoilt else "done"
        spoilt.extend([job] * (job == "spoil"))

    messages = workers.run(lambda: next(jobs, None), work, lambda: not spoilt, processes=1, seconds=50, patience=3)
    assert [(job, message) for job, message in messages if not isinstance(message, workers.Finished)] == [
        ("first", "done"),
        ("crash", workers.Lost("the process ended with status 7")),
        ("second", "done"),
        ("hang", workers.Lost("no answer in 3 seconds")),
        ("spoil", "done"),
        ("third", "done"),
    ]
