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


def chisquared(dof: Real) -> Family:
    return gamma(dof / 2, mpf(0.5))


def standardised(raw: Callable[[int], Real]) -> list[Real]:
    """The four figures from the moments about 0. Those that rest on an infinite one are NaN."""
    with mpmath.workdps(200):
        m1, m2, m3, m4 = (raw(order) for order in range(1, 5))
        variance = m2 - m1**2
        third = m3 - 3 * m1 * m2 + 2 * m1**3
        fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
        return [m1, variance, third / variance**1.5, fourth / variance**2 - 3]


def f(dof1: Real, dof2: Real) -> Family:
    a, b, scale = dof1 / 2, dof2 / 2, ln_beta(dof1 / 2, dof2 / 2)
    moments = standardised(
        lambda k: (b / a) ** k * exp(ln_beta(a + k, b - k) - ln_beta(a, b)) if b > k else nan
    )
    entropy = log(b / a) + scale + (1 - a) * digamma(a) - (1 + b) * digamma(b)
    return Family(
        lambda x: a * log(a * x / b) - (a + b) * log1p(a * x / b) - scale - log(x),
        lambda x: beta_tails(a, b, a * x / (a * x + b), b / (a * x + b)),
        [*moments, entropy + (a + b) * digamma(a + b)],
        [x for x in [1e-290, 1e-9, 3, 1e9, 1e290, *around(1, 1 / a + 1 / b)] if x > 0],
    )


def weibull(shape: Real, scale: Real) -> Family:
    return Family(
        lambda x: log(shape / x) + shape * log(x / scale) - (x / scale) ** shape,
        lambda x: (-mpmath.expm1(-((x / scale) ** shape)), exp(-((x / scale) ** shape))),
        [
            *standardised(lambda k: scale**k * mpmath.gamma(1 + k / shape)),
            mpmath.euler * (1 - 1 / shape) + log(scale / shape) + 1,
        ],
        [float(scale * mpf(hazard) ** (1 / shape)) for hazard in [1e-12, 0.1, 1, 5, 600]],
    )


def pareto(shape: Real, scale: Real) -> Family:
    return Family(
        lambda x: log(shape / x) + shape * log(scale / x),
        lambda x: (1 - (scale / x) ** shape, (scale / x) ** shape),
        [
            *standardised(lambda k: shape * scale**k / (shape - k) if shape > k else nan),
            log(scale / shape) + 1 + 1 / shape,
        ],
        [float(scale * exp(hazard / shape)) for hazard in [1e-5, 0.1, 1, 30, 300]],
    )


def gumbel(location: Real, scale: Real) -> Family:
    def hazard(x: Real) -> Real:
        return exp((location - x) / scale)

    skewness = 12 * sqrt(6) * mpmath.zeta(3) / pi**3
    moments = [location + mpmath.euler * scale, (pi * scale) ** 2 / 6, skewness, mpf(12) / 5]
    return Family(
        lambda x: log(hazard(x) / scale) - hazard(x),
        lambda x: (exp(-hazard(x)), -mpmath.expm1(-hazard(x))),
        [*moments, log(scale) + mpmath.euler + 1],
        [float(location + z * scale) for z in [-6.5, -1, 0.5, 3, 40, 650]],
    )


def cauchy(location: Real, scale: Real) -> Family:
    return Family(
        lambda x: -log(pi * scale * (1 + ((x - location) / scale) ** 2)),
        lambda x: (mpmath.atan2(scale, location - x) / pi, mpmath.atan2(scale, x - location) / pi),
        [nan, nan, nan, nan, log(4 * pi * scale)],
        [float(location + z * scale) for z in [-1e250, -1e9, -1, 1e-3, 2, 1e20]],
    )


def triangular(low: Real, mode: Real, high: Real) -> Family:
    width = high - low

    def density(x: Real) -> Real:
        return 2 / width * ((x - low) / (mode - low) if x < mode else (high - x) / (high - mode))

    def tails(x: Real) -> Tails:
        near = density(x) * (x - low if x < mode else high - x) / 2
        return (near, 1 - near) if x < mode else (1 - near, near)

    def raw(k: int) -> Real:
        powers = product(range(k + 1), repeat=2)
        terms = (low**i * mode**j * high ** (k - i - j) for i, j in powers if i + j <= k)
        return sum(terms) / mpmath.binomial(k + 2, 2)

    points = [float(low + share * width) for share in [1e-12, 0.01, 0.3, 0.9, 1 - 1e-12]]
    return Family(
        lambda x: log(density(x)), tails, [*standardised(raw), 0.5 + log(width / 2)], points
    )


def negativebinomial(n: Real, p: Real) -> Family:
    def ln_mass(k: Real) -> Real:
        return n * log(p) + k * log1p(-p) - ln_beta(n, k + 1) - log(n + k)

    def term(k: Real) -> Real:
        return -exp(ln_mass(k)) * ln_mass(k)

    v = n * (1 - p)
    moments = [v / p, v / p**2, (2 - p) / sqrt(v), 6 / n + p**2 / v]
    family = counts(ln_mass, lambda k: beta_tails(n, k + 1, p, 1 - p), moments, inf)
    if n < 100:
        # It is no bell, so the first counts are summed and the others integrated, by Euler-Maclaurin.
        start = mpf(500) - 0.5
        rest = mpmath.quad(
            term, [start + step / p for step in [0, 1e-6, 1e-4, 0.01, 1, 30, 100, 400]]
        )
        ends = mpmath.diff(term, start) / 24 - 7 * mpmath.diff(term, start, 3) / 5760
        family.figures[4] = sum(term(k) for k in range(500)) + rest + ends
    return family


def hypergeometric(population: Real, successes: Real, draws: Real) -> Family:
    def ln_mass(k: Real) -> Real:
        def ways(n: Real, m: Real) -> Real:
            return loggamma(n + 1) - loggamma(m + 1) - loggamma(n - m + 1)

        others = ways(population - successes, draws - k)
        return ways(successes, k) + others - ways(population, draws)

    share = successes / population
    mean, reach = draws * share, 200 + 45 * sqrt(draws * share * (1 - share))
    low = int(max(0, draws + successes - population, mean - reach))
    masses = {k: exp(ln_mass(k)) for k in range(low, int(min(draws, successes, mean + reach)) + 1)}
    central = [sum(p * (k - mean) ** order for k, p in masses.items()) for order in [2, 3, 4]]
    shape = [central[1] / central[0] ** 1.5, central[2] / central[0] ** 2 - 3]

    def tails(x: Real) -> tuple[Real, Real]:
        below = sum(p for k, p in masses.items() if k <= x)
        return below, sum(p for k, p in masses.items() if k > x)

    return Family(
        ln_mass,
        tails,
        [mean, central[0], *shape, -sum(p * log(p) for p in masses.values())],
        [k for x in [0, 1, *around(mean, central[0])] if (k := round(x)) in masses],
    )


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
        (chisquared, {"dof": [0.01, 1, 7, 1e9]}),
        (f, {"dof1": [0.1, 2, 5, 1e7], "dof2": [0.5, 3, 30, 1e9]}),
        (weibull, {"shape": [0.05, 0.7, 1, 3.9, 4.5, 80, 1e5], "scale": [1, 3e-7]}),
        (pareto, {"shape": [0.5, 1.5, 3.5, 4.5, 1e6], "scale": [1, 3e7]}),
        (gumbel, {"location": [0, 1e4], "scale": [1e-3, 40]}),
        (cauchy, {"location": [0, 1e4], "scale": [1e-3, 40]}),
        (triangular, {"low": [-3, 0], "mode": [0, 0.4, 2], "high": [2, 1e9]}),
        (negativebinomial, {"n": [1e-4, 0.5, 3, 39, 200, 1e8], "p": [1e-6, 0.01, 0.5, 0.999999]}),
        (hypergeometric, {"population": [3, 5], "successes": [1, 2], "draws": [2]}),
        (
            hypergeometric,
            {"population": [700, 1e6, 1e10], "successes": [9, 600], "draws": [4, 500]},
        ),
        (hypergeometric, {"population": [1e6, 1e10], "successes": [4e5], "draws": [7e4]}),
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
