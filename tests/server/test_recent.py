from concurrent.futures import ThreadPoolExecutor

from streameval.server.recent import Recent


def ask_at(times, cost):
    """At each time: when the result was made, and its age. Making one takes `cost` seconds."""
    clock, answers = [0], []

    def compute():
        clock[0] += cost
        return clock[0] - cost

    with ThreadPoolExecutor(1) as background:
        recent = Recent(background, lambda: clock[0])
        for clock[0] in times:
            answers.append(recent.get("key", compute))
            background.submit(int).result()
    return answers


def test_a_quick_result_is_always_fresh():
    assert ask_at([0, 1, 2], cost=1 / 16) == [(0, 0), (1, 0), (2, 0)]


def test_a_slow_one_is_renewed_behind_the_answer_and_is_never_very_old():
    assert ask_at([0, 3, 11, 13, 500], cost=1) == [(0, 0), (0, 3), (0, 11), (11, 2), (500, 0)]
