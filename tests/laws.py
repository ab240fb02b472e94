"""Laws that every accumulator obeys, for the verbs that it has.

A test class inherits the laws that apply and says how to make the accumulator and its samples.
A sample is a dict of `update`'s arguments. Weights must be whole, so that sums are exact.
"""

import copy
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streameval as se


def law(test):
    """Run `test(self, samples, random)` on many streams."""

    def run(self):
        @given(st.lists(self.samples, max_size=60), st.randoms(use_true_random=True))
        def check(samples, random):
            test(self, samples, random)

        check()

    run.__name__ = test.__name__
    return run


def split(samples, random):
    cuts = sorted(random.randint(0, len(samples)) for _ in range(random.randint(0, 5)))
    return [samples[a:b] for a, b in zip([0, *cuts], [*cuts, len(samples)], strict=True)]


class Laws:
    samples = None  # A strategy for one sample.
    bad_samples = ()

    def make(self):
        raise NotImplementedError

    def read(self, state):
        """Answers from the state, as data that compares equal (so with no NaN)."""
        return state.summary()

    def fed(self, samples, state=None):
        state = self.make() if state is None else state
        for sample in samples:
            state.update(**sample)
        return state

    def feed_batch(self, state, samples):
        if samples:
            state.update_many(**{name: [row[name] for row in samples] for name in samples[0]})

    @law
    def test_any_batching_equals_the_loop(self, samples, random):
        state = self.make()
        for batch in split(samples, random):
            self.feed_batch(state, batch)
        assert state.to_bytes() == self.fed(samples).to_bytes()

    @law
    def test_a_round_trip_loses_nothing(self, samples, random):
        cut = random.randint(0, len(samples))
        state, whole = self.fed(samples[:cut]), self.fed(samples)
        before = state.to_bytes()
        for twin in (
            se.from_bytes(before),
            pickle.loads(pickle.dumps(state)),
            state.copy(),
            copy.copy(state),
            copy.deepcopy(state),
        ):
            assert type(twin) is type(state)
            assert twin == state
            assert self.read(twin) == self.read(state)
            assert self.fed(samples[cut:], twin) == whole
        assert state.to_bytes() == before

    @law
    def test_reading_changes_nothing(self, samples, random):
        watched = self.make()
        for sample in samples:
            watched.update(**sample)
            if random.random() < 0.5:
                self.read(watched)
        unread = self.fed(samples)
        assert watched.to_bytes() == unread.to_bytes()
        assert self.read(watched) == self.read(unread)

    @law
    def test_reset_forgets_everything(self, samples, random):
        state = self.fed(samples)
        state.reset()
        assert state == self.make()
        assert self.fed(samples, state) == self.fed(samples)

    @law
    def test_bad_input_changes_nothing(self, samples, random):
        cut = random.randint(0, len(samples))
        state = self.fed(samples[:cut])
        before = state.to_bytes()
        assert self.bad_samples
        for bad in self.bad_samples:
            with pytest.raises((TypeError, ValueError)):
                state.update(**bad)
            with pytest.raises((TypeError, ValueError), match=f"row {len(samples) - cut}"):
                self.feed_batch(state, [*samples[cut:], bad])
            assert state.to_bytes() == before
        assert self.fed(samples[cut:], state) == self.fed(samples)


class MergeLaws(Laws):
    @law
    def test_any_order_gives_the_same_bytes(self, samples, random):
        shuffled = random.sample(samples, len(samples))
        assert self.fed(shuffled).to_bytes() == self.fed(samples).to_bytes()

    @law
    def test_any_sharding_and_merge_tree_gives_the_same_bytes(self, samples, random):
        shards = [self.fed(part) for part in split(random.sample(samples, len(samples)), random)]
        stored = [shard.to_bytes() for shard in shards]
        whole = self.fed(samples).to_bytes()
        assert se.merge(shards).to_bytes() == whole
        forest = [se.from_bytes(data) for data in stored] + [self.make()]
        while len(forest) > 1:
            random.shuffle(forest)
            forest[0] = forest[0] + forest.pop()
        assert forest[0].to_bytes() == whole
        assert [shard.to_bytes() for shard in shards] == stored

    @law
    def test_a_merge_shares_nothing_with_its_parts(self, samples, random):
        part = self.fed(samples)
        total = self.make()
        total.merge(part)
        assert self.fed(samples, total) == self.fed(samples * 2)
        assert part == self.fed(samples)
        part.merge(part)
        assert part == total


class RevertLaws(Laws):
    @law
    def test_revert_undoes_update(self, samples, random):
        state = self.fed(samples)
        left = random.sample(samples, len(samples))
        while left:
            state.revert(**left.pop())
            if random.random() < 0.2:
                assert state == self.fed(left)
                assert self.read(state) == self.read(self.fed(left))
        assert state == self.make()
        for sample in samples:
            if sample.get("w", 1):
                with pytest.raises(ValueError, match="revert"):
                    state.revert(**sample)
        assert state == self.make()
