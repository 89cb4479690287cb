"""Corpora drawn from a population whose true F1 is known."""

import numpy as np
import pytest

TAGS = np.array(["O", "B-X"], object)


class Population:
    """Sentences of six tokens, each of which may be an entity of one token.

    A group of sentences is easy or hard for all systems alike, so their errors are correlated.
    """

    entity_rate, false_alarm_rate, width = 0.3, 0.05, 6

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def true_f1(self, recall):
        hits = self.entity_rate * recall
        return 2 * hits / (self.entity_rate + hits + (1 - self.entity_rate) * self.false_alarm_rate)

    def draw(self, sentences, *recalls, group_size=1):
        """Gold and each system, as Boolean arrays of sentences by tokens."""
        shape = (sentences, self.width)
        gold = self.rng.random(shape) < self.entity_rate
        ease = self.rng.choice([-0.25, 0.25], sentences // group_size).repeat(group_size)[:, None]
        chances = (np.where(gold, recall + ease, self.false_alarm_rate) for recall in recalls)
        return gold, *(self.rng.random(shape) < chance for chance in chances)

    def tags(self, *arguments, **options):
        return [self.as_tags(side) for side in self.draw(*arguments, **options)]

    @staticmethod
    def as_tags(side):
        return TAGS[side.astype(int)].tolist()


@pytest.fixture
def population():
    return Population(seed=1)


@pytest.fixture(scope="session")
def wnut(corpora):
    """Gold, and each submission by name."""
    submissions = sorted((corpora / "wnut17/submissions").iterdir())
    return corpora / "wnut17/emerging.test.annotated", {path.stem: path for path in submissions}
