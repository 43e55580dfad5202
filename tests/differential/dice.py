"""Seeded choices for the generators."""

import random


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def one_of(self, *makers):
        return self.choice(makers)()

    def some(self, make, fewest, most):
        return [make() for _ in range(self.randint(fewest, most))]

    def subset(self, choices, probability=0.5):
        return [choice for choice in choices if self.chance(probability)]
