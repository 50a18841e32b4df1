import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from credence.prob import dist

FAMILIES = [
    (dist.Bernoulli(0.3), stats.bernoulli(0.3)),
    (dist.Beta(2, 0.7), stats.beta(2, 0.7)),
    (dist.Binomial(50, 0.2), stats.binom(50, 0.2)),
    (dist.Categorical([0.25] * 4), stats.randint(0, 4)),
    (dist.Exponential(rate=4), stats.expon(scale=0.25)),
    (dist.Gamma(0.6, rate=2), stats.gamma(0.6, scale=0.5)),
    (dist.Geometric(0.2), stats.geom(0.2)),
    (dist.Laplace(1, 3), stats.laplace(1, 3)),
    (dist.LogNormal(0, 2), stats.lognorm(2)),
    (dist.Normal(5, 2), stats.norm(5, 2)),
    (dist.Poisson(7), stats.poisson(7)),
    (dist.StudentT(3), stats.t(3)),
    (dist.Uniform(-1, 2), stats.uniform(-1, 3)),
    (dist.ChiSquared(5), stats.chi2(5)),
    (dist.FisherF(4, 9), stats.f(4, 9)),
    (dist.Gumbel(1, 2), stats.gumbel_r(1, 2)),
    (dist.NegativeBinomial(2.5, 0.3), stats.nbinom(2.5, 0.3)),
    (dist.Pareto(3, 2), stats.pareto(3, scale=2)),
    (dist.Triangular(1, 2, 5), stats.triang(0.25, 1, 4)),
    (dist.Weibull(1.5, 3), stats.weibull_min(1.5, scale=3)),
    (dist.Univariate("lognorm", s=0.5, loc=2, scale=3), stats.lognorm(0.5, 2, 3)),
    (dist.Univariate("beta", a=2, b=3, loc=-1, scale=4), stats.beta(2, 3, -1, 4)),
]


@pytest.mark.parametrize(("ours", "theirs"), FAMILIES, ids=str)
def test_arrays_agree_with_scipy(ours: dist.Univariate, theirs: Any) -> None:
    x, p = ours.sample((100, 200), seed=1).T, np.random.default_rng(0).random(20_000)
    density = theirs.logpmf if hasattr(theirs.dist, "pmf") else theirs.logpdf
    assert_allclose(ours.ln_density(x), density(x), 1e-9, 1e-12)
    assert_allclose(ours.cdf(x), theirs.cdf(x), 1e-9)
    assert_allclose(ours.survival(x), theirs.sf(x), 1e-9, 1e-15)
    assert_allclose(ours.quantile(p), theirs.ppf(p), 1e-9)
    assert ours.mean == pytest.approx(theirs.mean()) and type(ours.cdf(1)) is float
    assert repr(pickle.loads(pickle.dumps(ours))) == repr(ours)


def test_fitting_gives_the_same_class() -> None:
    fitted = dist.Gamma.fit(dist.Gamma(3, 2).sample(50_000, seed=0))
    assert isinstance(fitted, dist.Gamma)
    assert fitted.parameters == pytest.approx({"shape": 3, "rate": 2}, rel=0.03)


def test_families_without_a_mean_or_a_fast_peer() -> None:
    assert dist.Cauchy(1, 2).mean is None and dist.Cauchy(1, 2).cdf(3) == pytest.approx(0.75)
    counts = np.arange(8)
    assert_allclose(
        dist.Hypergeometric(20, 7, 12).cdf(counts), stats.hypergeom(20, 7, 12).cdf(counts)
    )


def test_ranking() -> None:
    data = dist.Gumbel(5, 2).sample(3000, seed=0)
    best = pickle.loads(pickle.dumps(dist.rank(data)))[0]
    assert best["family"] == "gumbel" and best["p_value"] > 0.01
    assert best["ks_statistic"] == pytest.approx(stats.kstest(data, best["distribution"].cdf)[0])
    assert_allclose(list(best["distribution"].parameters.values()), stats.gumbel_r.fit(data))


def test_vectors() -> None:
    mean, covariance = [1.0, 2.0], [[2.0, 0.5], [0.5, 1.0]]
    normal = pickle.loads(pickle.dumps(dist.MultivariateNormal(mean, covariance)))
    draws = normal.sample(20_000, seed=0)
    assert_allclose(
        normal.ln_density(draws), stats.multivariate_normal(mean, covariance).logpdf(draws)
    )
    assert_allclose(dist.MultivariateNormal.fit(draws).covariance, covariance, atol=0.05)
    assert dist.Multinomial(2, [0.5, 0.5]).ln_density([1, 1]) == pytest.approx(np.log(0.5))
    assert_allclose(dist.Dirichlet([1, 3]).mean, [0.25, 0.75])


def test_bad_arguments() -> None:
    assert np.isnan(dist.Normal().quantile([np.nan, 0.5])).tolist() == [True, False]
    with pytest.raises(ValueError, match="1.5"):
        dist.Normal().quantile([0.5, 1.5])
    with pytest.raises(ValueError, match="std_dev"):
        dist.Normal(0, -1)
