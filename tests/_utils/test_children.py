import os

import psutil
import pytest

from biomedpy._utils.children import Child, ChildDiedError


@pytest.fixture
def child():
    started = Child("json")
    yield started
    started.stop()


def test_requests_and_replies_may_be_larger_than_a_pipe_holds(child):
    assert child.call(bytes.upper, b"a" * 1_000_000) == b"A" * 1_000_000


def test_what_a_call_prints_does_not_disturb_its_reply(child):
    assert child.call(os.write, 1, b"noise\n") == 6
    assert child.call(abs, -1) == 1


def test_a_death_is_reported_with_its_status(child):
    with pytest.raises(ChildDiedError, match="exit status 7"):
        child.call(os._exit, 7)


def test_a_stopped_child_is_gone_and_takes_no_call(child):
    child.stop()
    assert not psutil.pid_exists(child.pid)
    with pytest.raises(ChildDiedError):
        child.call(abs, -1)
