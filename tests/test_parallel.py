import threading

from plantnet.parallel import cores, in_parallel


def test_results_keep_their_order():
    assert list(in_parallel(str, range(200))) == list(map(str, range(200)))


def test_stopping_early_drops_the_queued_work():
    begun, never = [], threading.Event()

    def work(number):
        begun.append(number)
        never.wait(0.3 if number else 0)

    results = in_parallel(work, range(200))
    next(results)
    results.close()
    assert len(begun) <= 2 * min(cores(), 16) + 1
