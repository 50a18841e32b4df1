"""Prints crates/prob/tests/prob/mpmath.txt: the families' figures, worked out to 60 digits.

A family's line has its mean, variance, skewness, excess kurtosis and entropy. Each line below it
has a point, and the log density, CDF and upper tail there.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import mpmath
from mpmath import digamma, exp, inf, log, log1p, loggamma, mpf, nan, ncdf, pi, sqrt

mpmath.mp.dps = 60
Real = Any
Tails = tuple[Real, Real]


class Family(NamedTuple):
    ln_density: Callable[[Real], Real]
    tails: Callable[[Real], Tails]
    figures: list[Real]
    points: list[float]


def integrated(ln_f: Callable[[Real], Real], at: Real, mode: Real) -> Tails:
    """The areas on each side of `at` under a log-concave density. mpmath's series fail here."""
    step = mpf(1e-12) * (-1 if at < mode else 1)
    while ln_f(at + step) > ln_f(at) - 1:
        step *= 2
    with mpmath.workdps(45):
        ends, top = [0, 1, 4, 16, 64], ln_f(at)
        area = mpmath.quad(lambda t: exp(ln_f(at + t * step) - top), ends, maxdegree=4)
    area *= abs(step) * exp(top)
    return (area, 1 - area) if at < mode else (1 - area, area)


def ln_beta(a: Real, b: Real) -> Real:
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def beta_tails(a: Real, b: Real, x: Real, y: Real) -> Tails:
    if x > y:
        return beta_tails(b, a, y, x)[::-1]
    if max(a, b) <= 1000:
        with mpmath.workdps(400):
            lower = mpmath.betainc(a, b, 0, x, regularized=True)
            return lower, 1 - lower
    scale = ln_beta(a, b)
    return integrated(lambda t: a * t - (a + b) * log1p(exp(t)) - scale, log(x / y), log(a / b))


def gamma_tails(a: Real, x: Real) -> Tails:
    if a <= 1000:
        lower, upper = (mpmath.gammainc(a, *ends, regularized=True) for ends in [(0, x), (x, inf)])
        return lower, upper
    scale = loggamma(a)
    return integrated(lambda t: a * t - exp(t) - scale, log(x), log(a))


def around(mean: Real, variance: Real) -> list[float]:
    return [float(mpmath.nstr(mean + z * sqrt(variance), 15)) for z in [-30, -5, -1, 0, 2, 8, 35]]


def counts(
    ln_mass: Callable[[Real], Real], tails: Callable[[Real], Tails], moments: list[Real], most: Real
) -> Family:
    """A bell of counts. Its entropy is summed if it is narrow, and else integrated."""
    mean, spread = moments[0], sqrt(moments[1])

    def term(k: Real) -> Real:
        return -exp(ln_mass(k)) * ln_mass(k)

    if spread < 30:
        entropy = sum(term(k) for k in range(int(mean) - 400, int(mean) + 400) if 0 <= k <= most)
    else:
        entropy = mpmath.quad(term, [mean + z * spread for z in [-12, -4, 0, 4, 12]], maxdegree=4)
    points = {float(round(x)) for x in [0, 1, *around(*moments[:2])]}
    return Family(ln_mass, tails, [*moments, entropy], [k for k in points if 0 <= k < most])


def binomial(n: Real, p: Real) -> Family:
    q, v = 1 - p, n * p * (1 - p)
    return counts(
        lambda k: k * log(p) + (n - k) * log1p(-p) - ln_beta(k + 1, n - k + 1) - log(n + 1),
        lambda k: beta_tails(n - k, k + 1, q, p),
        [n * p, v, (q - p) / sqrt(v), (1 - 6 * p * q) / v],
        n,
    )


def poisson(rate: Real) -> Family:
    return counts(
        lambda k: k * log(rate) - rate - loggamma(k + 1),
        lambda k: gamma_tails(k + 1, rate)[::-1],
        [rate, rate, 1 / sqrt(rate), 1 / rate],
        inf,
    )


def geometric(p: Real) -> Family:
    q, ln_q = 1 - p, log1p(-p)
    return Family(
        lambda k: (k - 1) * ln_q + log(p),
        lambda k: (-mpmath.expm1(k * ln_q), exp(k * ln_q)),
        [1 / p, q / p**2, (2 - p) / sqrt(q), 6 + p**2 / q, -(q * ln_q + p * log(p)) / p],
        [1, 2, 30, float(round(1 / p)), float(round(300 / p))],
    )


def beta(a: Real, b: Real) -> Family:
    n, scale = a + b, ln_beta(a, b)
    mean, variance = a / n, a * b / (n * n * (n + 1))
    skewness = 2 * (b - a) * sqrt(n + 1) / ((n + 2) * sqrt(a * b))
    kurtosis = 6 * ((a - b) ** 2 * (n + 1) - a * b * (n + 2)) / (a * b * (n + 2) * (n + 3))
    entropy = scale - (a - 1) * digamma(a) - (b - 1) * digamma(b) + (n - 2) * digamma(n)
    return Family(
        lambda x: (a - 1) * log(x) + (b - 1) * log1p(-x) - scale,
        lambda x: beta_tails(a, b, x, 1 - x),
        [mean, variance, skewness, kurtosis, entropy],
        [x for x in [1e-200, 1e-9, 0.4, 1 - 1e-12, *around(mean, variance)] if 0 < x < 1],
    )


def gamma(shape: Real, rate: Real) -> Family:
    entropy = shape - log(rate) + loggamma(shape) + (1 - shape) * digamma(shape)
    mean, variance = shape / rate, shape / rate**2
    return Family(
        lambda x: shape * log(rate * x) - log(x) - rate * x - loggamma(shape),
        lambda x: gamma_tails(shape, rate * x),
        [mean, variance, 2 / sqrt(shape), 6 / shape, entropy],
        [x for x in [1e-200, 1e-20, float(500 / rate), *around(mean, variance)] if x > 0],
    )


def studentt(dof: Real) -> Family:
    def tails(t: Real) -> Tails:
        outer = beta_tails(dof / 2, mpf(0.5), dof / (dof + t * t), t * t / (dof + t * t))[0] / 2
        return (outer, 1 - outer) if t < 0 else (1 - outer, outer)

    scale = log(dof) / 2 + ln_beta(dof / 2, 0.5)
    moments = [0, dof / (dof - 2), 0, 6 / (dof - 4)] if dof > 4 else [nan] * 4
    return Family(
        lambda t: -(dof + 1) / 2 * log1p(t * t / dof) - scale,
        tails,
        [*moments, (dof + 1) / 2 * (digamma((dof + 1) / 2) - digamma(dof / 2)) + scale],
        [-1e200, -1e20, -30, -2, -1e-3, 0.7, 4, 1e6],
    )


def normal(mean: Real, std_dev: Real) -> Family:
    return Family(
        lambda x: log(mpmath.npdf(x, mean, std_dev)),
        lambda x: (ncdf(x, mean, std_dev), ncdf(-x, -mean, std_dev)),
        [mean, std_dev**2, 0, 0, log(std_dev * sqrt(2 * pi)) + 0.5],
        around(mean, std_dev**2),
    )


def lognormal(ln_mean: Real, ln_std_dev: Real) -> Family:
    inner, w = normal(ln_mean, ln_std_dev), exp(ln_std_dev**2)
    shape = [(w + 2) * sqrt(w - 1), w**4 + 2 * w**3 + 3 * w**2 - 6]
    return Family(
        lambda x: inner.ln_density(log(x)) - log(x),
        lambda x: inner.tails(log(x)),
        [
            exp(ln_mean) * sqrt(w),
            (w - 1) * w * exp(2 * ln_mean),
            *shape,
            inner.figures[4] + ln_mean,
        ],
        [float(exp(x)) for x in inner.points],
    )


def laplace(location: Real, scale: Real) -> Family:
    def tails(x: Real) -> Tails:
        outer = exp(-abs(x - location) / scale) / 2
        return (outer, 1 - outer) if x < location else (1 - outer, outer)

    return Family(
        lambda x: -abs(x - location) / scale - log(2 * scale),
        tails,
        [location, 2 * scale**2, 0, 3, log(2 * scale) + 1],
        around(location, 200 * scale**2) + around(location, scale**2),
    )


def uniform(low: Real, high: Real) -> Family:
    width = high - low
    return Family(
        lambda x: -log(width),
        lambda x: ((x - low) / width, (high - x) / width),
        [(low + high) / 2, width**2 / 12, 0, mpf(-6) / 5, log(width)],
        [float(low + share * width) for share in [1e-12, 0.3, 1 - 1e-12]],
    )


def exponential(rate: Real) -> Family:
    return gamma(mpf(1), rate)


def grid() -> Iterator[tuple[Callable[..., Family], dict[str, float]]]:
    shapes = [1e-6, 0.01, 0.5, 2, 30, 200, 1e5, 1e8, 1e13]
    axes: list[tuple[Callable[..., Family], dict[str, list[float]]]] = [
        (binomial, {"n": [1, 10, 1000, 2e6, 1e9, 1e14], "p": [1e-12, 0.003, 0.3, 0.5, 0.999999]}),
        (poisson, {"rate": [1e-20, 0.1, 3, 500, 99999.5, 2e6, 1e9, 1e14]}),
        (geometric, {"p": [1e-12, 0.001, 0.5, 0.999999]}),
        (beta, {"alpha": shapes, "beta": [1e-4, 0.5, 2, 200, 1e8]}),
        (gamma, {"shape": [*shapes, 0.001, 1e6, 1.1e6], "rate": [1, 0.0037]}),
        (exponential, {"rate": [1e-30, 1, 7e9]}),
        (studentt, {"dof": [0.01, 0.5, 1, 2, 5, 30, 1e4, 1e9, 1e14]}),
        (normal, {"mean": [0, -1e6], "std_dev": [1e-3, 1, 1e50]}),
        (lognormal, {"ln_mean": [0, 20], "ln_std_dev": [1e-4, 1, 5]}),
        (laplace, {"location": [0, 1e4], "scale": [1e-3, 40]}),
        (uniform, {"low": [-3, 0], "high": [1e-9, 1e9]}),
    ]
    for family, values in axes:
        for chosen in product(*values.values()):
            yield family, dict(zip(values, chosen, strict=True))


def text(values: list[Real]) -> str:
    return " ".join(f"{float(value):.13g}" for value in values)


def main() -> None:
    print(f"# From benches/peers/prob_mpmath.py, with mpmath {mpmath.__version__}.")
    for make, parameters in grid():
        family = make(*map(mpf, parameters.values()))
        words = " ".join(f"{name}={value:g}" for name, value in parameters.items())
        print(f"{make.__name__} {words}: {text(family.figures)}")
        for x in sorted(set(family.points)):
            # Where the density is this small, so is the tail, and both round to 0.
            if family.ln_density(mpf(x)) > -2000:
                print(f" {x!r} {text([family.ln_density(mpf(x)), *family.tails(mpf(x))])}")


if __name__ == "__main__":
    main()
