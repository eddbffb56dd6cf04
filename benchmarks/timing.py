"""The benchmarks' clock."""

import time


def seconds(job, repeats=1):
    """The least CPU time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)
