"""Populations to sample from. Each draws rows as keywords of `evaluate`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri

SHAPES = (
    "normal",
    "unequal spread",
    "exponential",
    "ten levels",
    "two kinds of positive",
    "heavy tails",
    "uniform",
)


@dataclass(frozen=True)
class Binary:
    prevalence: float
    auc: float
    shape: str = "normal"
    # Above 1, the model is too sure of itself.
    boldness: float = 1.0
    # The spread of the log weights, or "case-control".
    weights: float | str = 0.0
    # Rows per group, and the share of the variance that they have in common.
    group_size: int = 1
    likeness: float = 0.0

    def __str__(self):
        words = [f"{self.prevalence:.0%} positive", f"AUC {self.auc}", self.shape]
        words += ["overconfident"] * (self.boldness > 1)
        words += [f"weights {self.weights}"] * bool(self.weights)
        return ", ".join(
            words + [f"groups of {self.group_size} alike by {self.likeness}"] * (self.group_size > 1)
        )

    def noise(self, random, size):
        own = random.normal(size=size)
        if self.group_size == 1:
            return own
        shared = random.normal(size=size // self.group_size).repeat(self.group_size)
        return np.sqrt(self.likeness) * shared + np.sqrt(1 - self.likeness) * own

    def scores(self, noise, actual):
        gap = np.sqrt(2) * ndtri(self.auc)
        if self.shape == "unequal spread":
            signal = np.where(actual, 2 * noise + np.sqrt(5) * ndtri(self.auc), noise) / np.sqrt(2.5)
        elif self.shape == "exponential":
            signal = np.log1p(-log_ndtr(noise) * np.where(actual, self.auc / (1 - self.auc), 1.0)) * 1.5 - 1
        elif self.shape == "two kinds of positive":
            # Some positives look just like negatives, and the rest stand far out.
            hard = noise < ndtri(2 * (1 - self.auc))
            signal = np.where(
                actual,
                np.where(
                    hard,
                    ndtri(ndtr(noise).clip(max=1.999999 * (1 - self.auc)) / (2 - 2 * self.auc)),
                    noise + 5,
                ),
                noise,
            )
        elif self.shape == "uniform":
            signal = 4 * (ndtr(noise) + actual * (1 - np.sqrt(2 - 2 * self.auc))) - 2
        elif self.shape == "heavy tails":
            signal = np.arcsinh(np.sinh(1.5 * noise) / 1.5 + 1.5 * gap * actual)
        else:
            signal = noise + gap * actual
        if self.shape == "ten levels":
            signal = np.rint((signal - gap / 2) * 1.5).clip(-5, 4) / 1.5 + gap / 2 + 0.01
        return expit(self.boldness * gap * (signal - gap / 2) + logit(self.prevalence)).clip(1e-12, 1 - 1e-12)

    def draw(self, random, size):
        sampled = 0.5 if self.weights == "case-control" else self.prevalence
        actual = self.noise(random, size) < ndtri(sampled)
        drawn = {
            "actual": actual,
            "score": self.scores(self.noise(random, size), actual),
            "threshold": self.prevalence,
        }
        if self.weights == "case-control":
            drawn["weight"] = np.where(actual, self.prevalence, 1 - self.prevalence)
        elif self.weights:
            drawn["weight"] = random.lognormal(0, self.weights, size)
        if self.group_size > 1:
            drawn["group"] = np.arange(size) // self.group_size
        return drawn


@dataclass(frozen=True)
class Classes:
    classes: int
    signal: float
    # How many times commoner the first class is than the last.
    imbalance: float = 1.0

    def __str__(self):
        return f"{self.classes} classes, signal {self.signal}, imbalance {self.imbalance:g}"

    def draw(self, random, size):
        shares = np.geomspace(self.imbalance, 1, self.classes)
        actual = random.choice(self.classes, size, p=shares / shares.sum())
        evidence = random.normal(size=(size, self.classes)) + self.signal * np.eye(self.classes)[actual]
        odds = shares * np.exp(self.signal * evidence)
        return {
            "actual": actual,
            "probabilities": odds / odds.sum(axis=1, keepdims=True),
            "classes": range(self.classes),
        }


@dataclass(frozen=True)
class Numbers:
    errors: str

    def __str__(self):
        return f"{self.errors} errors"

    def draw(self, random, size):
        errors = {
            "normal": lambda: random.normal(size=size),
            "Laplace": lambda: random.laplace(size=size),
            "skewed": lambda: random.gamma(2, size=size) - 1.5,
            "very heavy-tailed": lambda: random.standard_t(3.5, size),
        }[self.errors]()
        signal = random.normal(50, 2, size)
        return {"actual": signal + errors, "predicted": signal}


@dataclass(frozen=True)
class Amounts:
    """Outcomes with a long tail. The Weibull and negative binomial ones played no part in choosing the methods."""

    shape: str

    def __str__(self):
        return f"outcomes {self.shape}"

    def draw(self, random, size):
        if self.shape == "log-normal with even errors":
            actual = random.lognormal(0, 1, size)
            return {"actual": actual, "predicted": actual + random.normal(0, 0.7, size)}
        mean = random.gamma(3, 1, size)
        actual = {
            "log-normal": lambda: mean * random.lognormal(-0.125, 0.5, size),
            "mostly zero": lambda: mean * (random.random(size) < 0.2) * random.gamma(2, 2.5, size),
            "Weibull": lambda: mean * random.weibull(1.3, size),
            "negative binomial": lambda: random.negative_binomial(4, 4 / (4 + mean)).astype(float),
        }[self.shape]()
        return {"actual": actual, "predicted": mean}
