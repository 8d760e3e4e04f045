"""A network with one hidden layer that scores a shortlist, and is trained online on the observed reads."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from recommenders.algorithms.blend.counts import Floats
from recommenders.arrays import grow_rows

BATCH_SIZE = 32
LABELS_PER_STEP = 12
# Training on fewer labels than this would overfit.
MIN_LABEL_COUNT = 100
WEIGHT_DECAY = 0.05
AVERAGING_RATE = 0.01
# Stored features are quantized to one byte each, in steps of 1 / SCALE.
SCALE = 16


class Weights:
    """The weights of all layers, as views of one vector that the optimiser updates."""

    def __init__(self, features: int, hidden: int) -> None:
        self.vector = np.zeros(hidden * features + features + hidden, np.float32)
        self.inner = self.vector[: hidden * features].reshape(hidden, features)
        self.direct = self.vector[hidden * features : -hidden]
        self.outer = self.vector[-hidden:]

    def run_forward_pass(self, features: Floats) -> tuple[Floats, Floats]:
        hidden = np.maximum(self.inner @ features, 0)
        return hidden, self.direct @ features + self.outer @ hidden


class Ranker:
    def __init__(self, shape: tuple[int, int, int], hidden: int, learning_rate: float, seed: int) -> None:
        self.max_examples, shortlist, features = shape
        self.learning_rate = learning_rate
        self.random = Random(seed)  # NumPy's generators would take megabytes to import.
        self.features = np.zeros((0, features, shortlist), np.int8)
        self.slots = np.zeros((0, shortlist), np.int16)
        self.was_read = np.zeros((0, shortlist), bool)
        self.has_label = np.zeros(0, bool)
        self.example_count = self.label_count = self.step_count = 0
        self.weights, self.average, self.gradient = (Weights(features, hidden) for _ in range(3))
        # Before training, the score equals the first feature.
        self.weights.direct[0] = 1
        self.weights.inner.flat[:] = [self.random.gauss(0, features**-0.5) for _ in range(hidden * features)]
        self.average.vector[:] = self.weights.vector
        self.momentum, self.variance = np.zeros((2, len(self.weights.vector)), np.float32)

    def predict_scores(self, features: Floats) -> Floats:
        return self.average.run_forward_pass(features)[1]

    def add_example(self, slots: NDArray[np.intp], features: Floats) -> int:
        """Store a shortlist as a training example, overwriting the oldest if full, and return its id."""
        row = self.example_count % self.max_examples
        if row == len(self.slots):
            self.features = grow_rows(self.features, self.max_examples)
            self.slots = grow_rows(self.slots, self.max_examples)
            self.was_read = grow_rows(self.was_read, self.max_examples)
            self.has_label = grow_rows(self.has_label, self.max_examples)
        self.features[row] = np.rint(features * SCALE).clip(-127, 127)
        self.slots[row] = slots
        self.was_read[row] = self.has_label[row] = False
        self.example_count += 1
        return self.example_count - 1

    def record_read(self, example_id: int, slot: int) -> None:
        """Label the article in `slot` as read after the view of `example_id`."""
        row = example_id % self.max_examples
        slots = self.slots[row].tolist()
        if slot in slots and example_id >= self.example_count - self.max_examples:
            self.was_read[row, slots.index(slot)] = self.has_label[row] = True
            self.label_count += 1
            if self.label_count % LABELS_PER_STEP == 0 and self.label_count >= MIN_LABEL_COUNT:
                rows = self.random.choices(self.has_label.nonzero()[0].data, k=BATCH_SIZE)
                self._apply_gradient(self.compute_gradient(rows))

    def compute_gradient(self, rows: list[int]) -> Floats:
        """Return the gradient of the cross-entropy between each shortlist's softmax and its labels."""
        batch = self.features[rows].transpose(1, 0, 2)
        features = batch.reshape(len(batch), -1).astype(np.float32)
        features /= SCALE
        hidden, scores = self.weights.run_forward_pass(features)
        scores = scores.reshape(len(rows), -1)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        was_read = self.was_read[rows].astype(np.float32)
        predicted, target = odds / odds.sum(1, keepdims=True), was_read / was_read.sum(1, keepdims=True)
        errors = (predicted - target).ravel() / len(rows)
        self.gradient.direct[:] = features @ errors
        self.gradient.outer[:] = hidden @ errors
        self.gradient.inner[:] = ((hidden > 0) * errors) @ features.T * self.weights.outer[:, None]
        return self.gradient.vector

    def _apply_gradient(self, gradient: Floats) -> None:
        """Take one AdamW step, and update the moving average of the weights, which scores requests."""
        self.step_count += 1
        weights = self.weights.vector
        self.momentum += 0.1 * (gradient - self.momentum)
        self.variance += max(0.005, 1 / self.step_count) * (gradient**2 - self.variance)
        direction = self.momentum / (np.sqrt(self.variance) + 1e-6)
        weights -= self.learning_rate * (direction + WEIGHT_DECAY * weights)
        self.average.vector += max(AVERAGING_RATE, 5 / (self.step_count + 4)) * (
            weights - self.average.vector
        )
