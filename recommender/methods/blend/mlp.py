"""A small multilayer perceptron over the same features as the trees, whose errors differ."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recommender.structures import Bools, Floats

HIDDEN_SIZES = 64, 32
# Each feature enters twice, as x / (|x| + scale) for two quantiles of its magnitude. The inputs
# are bounded, so a count far above any seen in training is harmless.
SCALE_QUANTILES = 0.2, 0.9
MAX_SCALING_ROWS = 20_000
# Added to each input's standard deviation. Otherwise a rare feature, whose weights are barely
# trained, would dominate.
STANDARD_DEVIATION_OFFSET = 0.1
EPOCH_COUNT, BATCH_SIZE = 6, 512
LEARNING_RATE, WARM_UP_STEPS, WEIGHT_DECAY = 0.005, 30, 0.15


@dataclass(frozen=True, eq=False)
class MLP:
    """Two hidden ReLU layers and one output, which corrects the base log odds."""

    scales: Floats  # by quantile and feature
    first_weights: Floats
    first_bias: Floats
    second_weights: Floats
    second_bias: Floats
    output_weights: Floats
    output_bias: Floats

    @classmethod
    def fit(
        cls, features: Floats, labels: Bools, weights: Floats, base_log_odds: Floats, *, seed: int
    ) -> Self:
        """Minimize the weighted log loss with AdamW."""
        rng = np.random.default_rng(seed)
        sample = features[:: 1 + len(features) // MAX_SCALING_ROWS]
        magnitudes = (np.abs(column[column != 0]) if column.any() else [1] for column in sample.T)
        quantiles = [np.quantile(values, SCALE_QUANTILES) for values in magnitudes]
        scales = np.array(quantiles, np.float32).T.copy()
        inputs = squash_features(sample, scales)
        mean, gain = inputs.mean(axis=0), 1 / (inputs.std(axis=0) + STANDARD_DEVIATION_OFFSET)
        gain[~inputs.any(axis=0)] = 0  # Ignore a feature that never occurs in training.

        first_size, second_size = HIDDEN_SIZES
        parameters = (
            *_initialize_layer(scales.size, first_size, rng),
            *_initialize_layer(first_size, second_size, rng),
            *_initialize_layer(second_size, 1, rng, gain=0),
        )
        mlp, batch_starts = cls(scales, *parameters), range(0, len(features), BATCH_SIZE)
        optimizer = _AdamW(parameters, step_count=EPOCH_COUNT * len(batch_starts))
        for _ in range(EPOCH_COUNT):
            for rows in np.split(rng.permutation(len(features)), batch_starts[1:]):
                inputs = squash_features(features[rows], scales)
                inputs -= mean
                inputs *= gain
                optimizer.step(
                    mlp._compute_gradients(inputs, labels[rows], weights[rows], base_log_odds[rows])
                )
        # Fold the standardization into the first layer.
        first_weights = mlp.first_weights * gain[:, None]
        first_bias = mlp.first_bias - mean @ first_weights
        return replace(mlp, first_weights=first_weights, first_bias=first_bias)

    def predict(self, features: Floats) -> Floats:
        """Return the correction to the base log odds of each row."""
        # `vecmat` multiplies row by row, which is too little work for BLAS to wake its threads.
        inputs = squash_features(features, self.scales)
        first = np.maximum(np.vecmat(inputs, self.first_weights) + self.first_bias, 0)
        second = np.maximum(np.vecmat(first, self.second_weights) + self.second_bias, 0)
        outputs: Floats = np.vecmat(second, self.output_weights) + self.output_bias
        return outputs[:, 0]

    def _compute_gradients(
        self, inputs: Floats, labels: Bools, weights: Floats, base_log_odds: Floats
    ) -> list[Floats]:
        first = np.maximum(inputs @ self.first_weights + self.first_bias, 0)
        second = np.maximum(first @ self.second_weights + self.second_bias, 0)
        log_odds = base_log_odds + (second @ self.output_weights + self.output_bias)[:, 0]
        output_error = ((0.5 + np.tanh(log_odds / 2) / 2 - labels) * weights / BATCH_SIZE)[:, None]
        second_error = output_error * self.output_weights.T * (second > 0)
        first_error = second_error @ self.second_weights.T * (first > 0)
        layers = (inputs, first_error), (first, second_error), (second, output_error)
        return [
            gradient
            for layer_inputs, error in layers
            for gradient in (layer_inputs.T @ error, error.sum(axis=0))
        ]


def squash_features(features: Floats, scales: Floats) -> Floats:
    """Return x / (|x| + scale) for each feature x, side by side for each row of `scales`."""
    inputs = np.abs(features)[:, None] + scales
    np.divide(features[:, None], inputs, out=inputs)
    return inputs.reshape(len(features), scales.size)


def _initialize_layer(
    input_size: int, output_size: int, rng: np.random.Generator, gain: float = 1
) -> tuple[Floats, Floats]:
    weights = rng.normal(0, gain * input_size**-0.5, (input_size, output_size))
    return weights.astype(np.float32), np.zeros(output_size, np.float32)


class _AdamW:
    """Updates `parameters` in place, with a linear warm-up and a linear decay to zero."""

    def __init__(self, parameters: tuple[Floats, ...], *, step_count: int) -> None:
        self._state = [(array, np.zeros_like(array), np.zeros_like(array)) for array in parameters]
        self._step_count = step_count
        self._step = 0

    def step(self, gradients: list[Floats]) -> None:
        self._step += 1
        schedule = min(self._step / WARM_UP_STEPS, 1) * (1 - self._step / self._step_count)
        for (parameter, mean, variance), gradient in zip(self._state, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient**2 - variance)
            deviation = np.sqrt(variance / (1 - 0.99**self._step)) + 1e-8
            parameter -= LEARNING_RATE * schedule * (mean / deviation + WEIGHT_DECAY * parameter)
