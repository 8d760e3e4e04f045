import numpy as np

from runner.drivers.http.lag import SendLagMonitor

DUE = (np.arange(6000) / 1000).tolist()


def test_a_wait_for_connections_while_the_sender_idles_is_the_agents():
    lag = SendLagMonitor(DUE, cpu_s=0)
    for ms in range(1, 3000):
        lag.tick(ms / 1000, cpu_s=ms / 20_000, first_unsent=0, starved=True)
    # The backlog then drains as fast as the sender can go.
    for ms in range(3000, 3030):
        lag.tick(ms / 1000, cpu_s=0.15 + (ms - 2999) / 1000, first_unsent=(ms - 2999) * 100, starved=True)
    assert lag.late == 0


def test_a_sender_that_is_always_busy_and_falls_behind_is_to_blame():
    lag = SendLagMonitor(DUE, cpu_s=0)
    for ms in range(1, 200):
        lag.tick(ms / 1000, cpu_s=ms / 1000, first_unsent=ms // 2, starved=True)
    assert lag.over_budget


def test_a_pause_of_the_sender_counts_against_every_message_that_it_held_up():
    lag = SendLagMonitor(DUE, cpu_s=0)
    lag.tick(0.2005, cpu_s=0, first_unsent=0, starved=False)
    lag.tick(0.2015, cpu_s=0, first_unsent=1, starved=True)
    assert lag.late == 191
