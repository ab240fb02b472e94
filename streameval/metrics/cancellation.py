"""Taking weight back out of a sum of floats, whose digits may cancel."""

_SHARE = 1e-5  # A sum with less than this share left has lost five of its sixteen digits.
JUST_UNDER = 1 - 1e-10  # A weight that is too much of a sum to remove can be once it is scaled so.


def is_cancelled(left: float, removed: float) -> bool:
    """Whether so little is left of a sum that it should be added up afresh."""
    return left < _SHARE * removed


def can_remove(samples: float, held: float, weight: float, peak: float, is_strict: bool) -> bool:
    """Whether one of `samples` that weigh `held` together can have that `weight`.

    `peak` is at least the most that they have ever weighed, which bounds the rounding in `held`.
    If `is_strict`, the sum may lose no more digits than `is_cancelled` allows.
    """
    left = held - weight
    if samples > 1:  # Enough digits of the others' weight must be left. Whole sums lose none.
        least = (_SHARE if is_strict else 1e-12) * weight
        return left > least or (held < 2.0**53 and left > 0 and left % 1 == 0)
    return samples == 1 and abs(left) <= 1e-12 * peak + 1e-9 * weight
