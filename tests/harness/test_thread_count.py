from crosskernel.harness.measuring import thread_count


def test_a_busy_caller_does_not_hide_the_other_threads(monkeypatch):
    before, after = dict.fromkeys(range(5), 0.0), {0: 2.0, 1: 0.1, 2: 0.09, 3: 0.11, 4: 0.0}
    monkeypatch.setattr(thread_count, "_times_s", iter([before, after]).__next__)
    count = thread_count.ThreadCount()
    with count.watching():
        pass
    assert count.used(0.1) == 4
    assert count.used(0.01) is None
