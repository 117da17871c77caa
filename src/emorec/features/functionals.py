"""The 19 functionals of Vlasenko et al., Table 1, which sum up a contour of any length."""

import math

import numpy as np

from emorec.jit import kernel

NAMES = (
    "mean",
    "std",
    "zcr",
    "q1",
    "q2",
    "q3",
    "q1_min",
    "q2_q1",
    "q3_q2",
    "max_q3",
    "centroid",
    "skewness",
    "kurtosis",
    "max",
    "max_position",
    "min",
    "min_position",
    "range",
    "roll_off",
)
ROLL_OFF = 0.95
FLAT = 1e-6  # A contour that varies by less than this share of its size shows only rounding.


def functionals(contours: np.ndarray) -> np.ndarray:
    """(contours, 19) float32 in the order of NAMES, from finite (frames, contours). No frames give zeros."""
    rows = np.array(contours.T, dtype=np.float32, order="C")
    summary = np.zeros((len(rows), len(NAMES)), np.float32)
    if len(contours):
        _summarise(rows, np.sort(rows, axis=1), summary)
    return summary


@kernel
def _quantile(ordered: np.ndarray, share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    return ordered[below] + (position - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


@kernel
def _summarise(rows: np.ndarray, sorted_rows: np.ndarray, summary: np.ndarray) -> None:
    count = rows.shape[1]
    for row in range(len(rows)):
        x, ordered = rows[row], sorted_rows[row]
        low, high = np.float64(ordered[0]), np.float64(ordered[-1])
        total = mass = moment = 0.0
        for t in range(count):
            total += x[t]
            mass += abs(x[t])
            moment += abs(x[t]) * (t + 0.5)
        # The deltas of a contour that ends where it began sum to rounding, which a scaler would magnify.
        mean = total / count if abs(total) > FLAT * mass else 0.0
        second = third = fourth = 0.0
        for t in range(count):
            deviation = x[t] - mean
            second += deviation * deviation
            third += deviation * deviation * deviation
            fourth += deviation * deviation * deviation * deviation
        std = math.sqrt(second / count)
        crossings = 0
        for t in range(count - 1):
            crossings += (x[t] > mean) != (x[t + 1] > mean)
        highest = lowest = 0
        while highest < count - 1 and x[highest] < high:
            highest += 1
        while lowest < count - 1 and x[lowest] > low:
            lowest += 1
        beyond, roll_off = np.float64(abs(x[-1])), count - 1
        while roll_off and beyond <= (1 - ROLL_OFF) * mass:
            roll_off -= 1
            beyond += abs(x[roll_off])

        q1, q2, q3 = _quantile(ordered, 0.25), _quantile(ordered, 0.5), _quantile(ordered, 0.75)
        varies = std > FLAT * abs(mean)
        values = (
            mean,
            std,
            crossings / count if varies else 0.0,
            q1,
            q2,
            q3,
            q1 - low,
            q2 - q1,
            q3 - q2,
            high - q3,
            moment / mass / count if mass else 0.5,
            third / count / (std * std * std) if varies else 0.0,
            fourth * count / (second * second) - 3 if varies else 0.0,
            high,
            (highest + 0.5) / count if varies else 0.5,
            low,
            (lowest + 0.5) / count if varies else 0.5,
            high - low,
            (roll_off + 0.5) / count if mass else ROLL_OFF,
        )
        for index in range(len(values)):
            summary[row, index] = values[index]
