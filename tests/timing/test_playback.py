"""The scheduler, on cases that can be worked out on paper."""

import numpy as np

from mmalab.timing.playback import NO_EVENT, Player, WarpStep, plain_path
from mmalab.timing.units import Unit

ISSUE = Unit("issue")
LINK = Unit("link", per_partition=False, queue=10_000, delays=True)
LOAD = WarpStep([{"issue": 1, "link": 10}], latency=100, writes=["x"], cause="load")
USE = WarpStep([{"issue": 1}], reads=["x"])
SIGNAL, WAIT = WarpStep(reads=["x"], pause=0, signals=True), WarpStep(waits=True, cause="event")
PLAYER = Player([ISSUE, LINK], [LOAD, USE, SIGNAL, WAIT])
PAIRS = plain_path([0, 1] * 50)


def test_one_warp_waits_out_each_latency():
    played = PLAYER.play([PAIRS])
    assert played.cycles == 50 * (10 + 100 + 1)
    assert played.stalls["load"] == 50 * 109
    assert played.waited[:2].tolist() == [50, 50 * 110]


def test_enough_warps_fill_the_unit_that_they_share():
    played = PLAYER.play([PAIRS] * 16)
    assert played.busy["link"].tolist() == [16 * 50 * 10] * 4
    assert played.cycles == 16 * 50 * 10 + 101


def test_a_warp_goes_on_while_it_can_and_then_the_one_that_issued_longest_ago():
    slot = Unit("issue", per_partition=False)
    quick, slow = WarpStep([{"issue": 1}]), WarpStep([{"issue": 1}], pause=2)
    paths = [plain_path(steps) for steps in ([0, 1, 0], [1, 0, 0], [0, 0, 1, 0])]
    log = Player([slot], [quick, slow]).play(paths, logged=10).log
    assert [each.warp for each in log] == [0, 0, 1, 2, 2, 2, 0, 1, 1, 2]
    assert [each.cycle for each in log] == list(range(10))


def test_an_event_waits_for_its_last_signal_but_a_signal_for_nothing():
    loads = [np.array([*[(0, NO_EVENT)] * count, (2, 0)]) for count in (1, 3)]
    log = PLAYER.play([np.array([(3, 0)]), *loads], logged=10).log
    assert max(each.cycle for each in log if each.step == 2) == 3
    assert [each.cycle for each in log if each.step == 3] == [4 * 10 + 100]


def test_warps_that_wait_for_each_other_still_end():
    played = PLAYER.play([np.array([(3, 0), (2, 1)]), np.array([(3, 1), (2, 0)])])
    assert played.issued.tolist() == [0, 0, 2, 2]


def test_a_busy_unit_lengthens_the_latency():
    congested = WarpStep(LOAD.ways, 100, writes=["x"], congestion={"link": 100})
    player = Player([ISSUE, LINK], [congested, USE])
    alone, crowded = (player.play([PAIRS] * warps).cycles / 50 for warps in (1, 8))
    assert 115 < alone < 125 and 150 < crowded < 175  # t = 111 + 100 * 10 * warps / t
