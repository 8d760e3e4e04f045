"""Feeds a click log to an agent repeatedly with new ids, importing only what a served agent imports.

Takes an algorithm, a CSV file of timestamp,user,item, the views to take from it and the number of loops.
After each loop, prints the peak resident memory in MiB and the most CPU time that a message took, in ms.
"""

import gc
import resource
import sys
import time
from itertools import islice
from pathlib import Path

from recommenders import orp, server
from recommenders.agent import Agent

ID_OFFSET = 10**7
# Requests cost far more than impressions and add no further state, so only every tenth view is one.
REQUEST_EVERY = 10


def feed_agent(algorithm: str, log: Path, views: int, loops: int) -> None:
    agent = Agent({"algorithm": algorithm})
    server.create_handler(agent)
    gc.freeze()
    now, max_cpu_s = 0, 0.0
    for loop in range(loops):
        time_offset = None
        with log.open() as lines:
            for index, line in enumerate(islice(lines, 1, views + 1)):
                timestamp, user, article = map(int, line.split(","))
                time_offset = now - timestamp if time_offset is None else time_offset
                now = timestamp + time_offset
                simple = orp.Simple(article + loop * ID_OFFSET, 1, user + loop * ID_OFFSET)
                message_class = orp.EventNotification if index % REQUEST_EVERY else orp.RecommendationRequest
                start = time.thread_time()
                agent.handle(message_class(context=orp.Vectors(simple), timestamp=now))
                max_cpu_s = max(max_cpu_s, time.thread_time() - start)
        # The supervisor's `read_peak_rss_bytes` would add the runner's imports to the measured memory.
        peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(peak_kb / 1024, max_cpu_s * 1000, flush=True)


if __name__ == "__main__":
    feed_agent(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
