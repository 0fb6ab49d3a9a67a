"""The ladder without a hidden state, which makes it an EGARCH."""

import numpy as np

from regimecast.arrays import Floats, Indices, Mask, Matrix, Vector
from regimecast.hmm.ladder.dynamics import ForwardPass, Gradients
from regimecast.hmm.ladder.emission import SkewedEmission
from regimecast.kernels import recursion
from regimecast.kernels.ladder import HIGHEST_MEAN, LOWEST_MEAN
from regimecast.kernels.ladder_states import (
    INTERCEPT,
    PERSISTENCE,
    SHOCK,
    backpropagate_means,
    follow_means,
)


class ObservedDynamics:
    """The state equals its conditional mean, so a prediction is one number."""

    def __init__(self, shape: Matrix, noise: Vector) -> None:
        self.start, self.noise_matrix = np.zeros(1), np.ones((1, 1))
        self.emission = SkewedEmission(shape, np.zeros(1))

    def run(self, bars: Matrix, seen: Mask, predicted: Vector) -> ForwardPass:
        path = np.append(predicted, np.empty(len(seen)))
        follow_means(bars, path)
        states, standard = path[:-1], bars.copy()
        standard[SHOCK] *= np.exp(-states)
        excess, densities, _ = self.emission.evaluate(standard)

        def backward(weights: Vector) -> Gradients:
            d_logs, z = weights * seen, standard[SHOCK]
            d_z, d_shape = self.emission.backpropagate(standard, excess, d_logs[None])
            free = (path[1:] > LOWEST_MEAN) & (path[1:] < HIGHEST_MEAN)
            of_mean = np.zeros(bars.shape)
            of_mean[PERSISTENCE], of_mean[INTERCEPT] = states * free, free
            backpropagate_means(standard, self.emission.states, free[None].astype(float), of_mean)
            factors = bars[PERSISTENCE] * free - z * of_mean[SHOCK]
            d_path = recursion.backwards(np.append(-d_logs - z * d_z, 0.0), factors)
            d_bars = of_mean * d_path[1:]
            d_bars[SHOCK] = (d_bars[SHOCK] + d_z) * np.exp(-states)
            return Gradients(d_bars, d_shape, np.zeros(2), weights[None])

        log_densities = (np.log(densities[0]) - states) * seen
        return ForwardPass(log_densities, path[:, None], np.ones((len(seen), 1)), backward)

    def best_path(self, bars: Matrix, seen: Mask) -> tuple[float, Indices]:
        log_densities = self.run(bars, seen, self.start).log_densities
        return float(log_densities.sum()), np.zeros(len(seen), dtype=np.int64)

    def log_densities(self, bars: Matrix, predicted: Matrix) -> Vector:
        standard = bars.copy()
        standard[SHOCK] *= np.exp(-predicted[:, 0])
        return np.asarray(np.log(self.emission.evaluate(standard)[1][0]) - predicted[:, 0])

    def mean_states(self, predicted: Matrix) -> Vector:
        return predicted[:, 0]

    def parts(self, predicted: Floats) -> tuple[Floats, Floats]:
        return np.ones(predicted.shape), predicted
