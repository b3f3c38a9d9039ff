from functools import partial

import pytest

from ppcommon.threads import in_background

pytestmark = pytest.mark.usefixtures("two_threads")


def test_every_background_job_ends_before_the_block_does():
    done = []
    with in_background(2) as start:
        for number in range(50):
            start(partial(done.append, number))
            assert number - len(done) < 2
    assert sorted(done) == list(range(50))


@pytest.mark.parametrize("later_jobs", [0, 5])
def test_a_background_failure_is_raised(later_jobs):
    with pytest.raises(ZeroDivisionError), in_background(2) as start:
        start(lambda: 1 / 0)
        for _ in range(later_jobs):
            start(int)
