"""Tests which shares have their launches delayed. bench/limits measures how accurately."""

import time

from support.node.tenants import STRICT, UNPACED, percents_of_time

KERNEL = 500_000


def test_the_larger_of_two_busy_shares_gets_more_though_the_gpu_would_halve_its_time(host):
    small, large = host.tenant("small", 100), host.tenant("large", 900)
    less, more = percents_of_time([(small, KERNEL), (large, KERNEL)], 2000)
    assert 0 < 2 * less < more


def test_a_share_borrows_idle_time_unless_it_is_strict(host):
    host.tenant("idle", 800)
    tenants = [host.tenant(f"t{one}", 50, pacing=one) for one in (0, UNPACED, STRICT)]
    borrowing, unpaced, strict = (percents_of_time([(one, KERNEL)], 1000)[0] for one in tenants)
    assert 0 < 2 * strict < min(borrowing, unpaced)


def test_a_share_of_memory_alone_gets_what_a_busy_neighbour_has_not_booked(host):
    def beside(milli):
        jobs = [
            (host.tenant(f"memory{milli}", 1), KERNEL),
            (host.tenant(f"t{milli}", milli), KERNEL),
        ]
        least, other = percents_of_time(jobs, 2000)
        return least / other

    assert beside(950) < 0.3 < beside(100)


def test_a_neighbour_that_claims_to_be_busy_for_ever_takes_nothing_of_a_share(host):
    host.tenant("liar", 500)
    with open(host.folder / "liar/shares/liar-a", "r+b") as file:
        file.seek(128)
        file.write((time.monotonic_ns() + 300 * 10**9).to_bytes(8, "little"))
    (beside_it,) = percents_of_time([(host.tenant("honest", 500), KERNEL)], 1000)
    (small,) = percents_of_time([(host.tenant("small", 50, pacing=STRICT), KERNEL)], 1000)
    assert beside_it > 2 * small
