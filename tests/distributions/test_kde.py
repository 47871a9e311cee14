"""Kernel densities against a sum over every training value."""

import pickle

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import gaussian_kde

from fastnb import NaiveBayes

SHAPES = {
    "normal": lambda rng, n, k: rng.normal(k / 2, 1, n),
    "skewed": lambda rng, n, k: rng.lognormal(k / 10, 2, n),
    "heavy tails": lambda rng, n, k: rng.standard_cauchy(n),
    "hard edges": lambda rng, n, k: rng.uniform(0, 1 + k / 100, n),
    "many zeros": lambda rng, n, k: rng.exponential(1, n) * (rng.random(n) < 0.6),
    "ties": lambda rng, n, k: rng.integers(k, k + 5, n) * 1.0,
    "outlier": lambda rng, n, k: np.append(rng.normal(k, 1, n - 1), 1e9 * (k == 0)),
    "narrow class": lambda rng, n, k: rng.normal(0, 1e-4 if k == 1 else 1, n),
    "gap": lambda rng, n, k: rng.normal(0, 1, n) + 1000 * (rng.random(n) < 0.2),
    "timestamps": lambda rng, n, k: 1.7e9 + rng.normal(k, 5, n),
    "tiny unit": lambda rng, n, k: 1e-120 * rng.normal(k, 1, n),
    "spike on a ramp": lambda rng, n, k: np.append(np.arange(n - 9), [n / 7 + k] * 9),
}


def nrd0(values):
    low, high = np.quantile(values, [0.25, 0.75])
    sd = values.std(ddof=1) if len(values) > 1 else 0
    spread = min(sd, (high - low) / 1.34) or sd or abs(values[0]) or 1
    return 0.9 * spread * len(values) ** -0.2


def exact(samples, queries, bandwidth=nrd0):
    """Return the joint log-probabilities."""
    joint = []
    for sample in samples:
        h = bandwidth(sample)
        kernels = -0.5 * ((queries[:, None] - sample) / h) ** 2
        joint.append(logsumexp(kernels, axis=1) - np.log(h * np.sqrt(2 * np.pi)))
    return np.array(joint).T - np.log(sum(map(len, samples)))


def fit(samples, **params):
    y = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    model = NaiveBayes(distributions="kde", **params)
    return model.fit(np.concatenate(samples)[:, None], y)


@pytest.mark.parametrize(("n", "n_classes"), [(3000, 2), (40, 3), (150, 11)])
@pytest.mark.parametrize("shape", SHAPES)
def test_densities_are_exact_everywhere(rng, shape, n, n_classes):
    samples = [SHAPES[shape](rng, n, k) for k in range(n_classes)]
    values, h = np.sort(np.concatenate(samples)), nrd0(samples[0])
    far = h * np.geomspace(0.1, 1e4, 30)
    queries = np.concatenate(
        [
            rng.choice(values, 200) + rng.normal(0, h, 200),
            (values[1:] - np.diff(values) / 2)[np.diff(values).argsort()[-20:]],
            rng.uniform(values[0], values[-1], 40),
            values[0] - far,
            values[-1] + far,
        ]
    )
    model, expected = fit(samples), exact(samples, queries)
    joint = model.predict_joint_log_proba(queries[:, None])
    np.testing.assert_allclose(joint, expected, atol=1e-3, rtol=1e-9)
    np.testing.assert_allclose(
        model.predict_proba(queries[:, None]), softmax(expected, axis=1), atol=1e-3
    )


def test_bandwidth_rules(rng):
    samples, queries = [rng.normal(0, 1, 50), rng.gamma(2, 1, 80)], np.linspace(-3, 6)
    for params, bandwidth in [
        ({"adjust": 2}, lambda sample: 2 * nrd0(sample)),
        ({"bandwidth": 0.3, "adjust": 0.5}, lambda sample: 0.15),
        ({"bandwidth": "scott"}, lambda s: gaussian_kde(s).covariance.item() ** 0.5),
    ]:
        joint = fit(samples, **params).predict_joint_log_proba(queries[:, None])
        np.testing.assert_allclose(joint, exact(samples, queries, bandwidth), atol=1e-3)


def test_bandwidth_falls_back_to_sd_then_the_value_then_one():
    samples = [np.array(s) for s in ([2.0] * 9 + [7], [-3.0] * 4, [0.0] * 3, [5.0])]
    queries = np.linspace(-8, 12)
    joint = fit(samples).predict_joint_log_proba(queries[:, None])
    np.testing.assert_allclose(joint, exact(samples, queries), atol=1e-3)


def test_weights_count_rows(rng):
    X, y, weights = (
        rng.gamma(2, 1, (200, 2)),
        np.arange(200) % 2,
        rng.integers(0, 4, 200),
    )
    weighted = NaiveBayes(numeric="kde").fit(X, y, sample_weight=weights)
    repeated = NaiveBayes(numeric="kde").fit(X.repeat(weights, 0), y.repeat(weights))
    np.testing.assert_allclose(
        weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6
    )


def test_gaps_constants_and_a_class_with_no_values(rng):
    values, y = rng.normal(0, 1, 60), np.arange(60) % 3
    X = np.column_stack([np.where(y == 2, np.nan, values), np.full(60, 4.0)])
    model = NaiveBayes(numeric="kde").fit(X, y)
    samples = [values[y == 0], values[y == 1], values[y < 2]]
    expected = softmax(exact(samples, np.array([0.5])) - np.log([1, 1, 2]), axis=1)
    np.testing.assert_allclose(model.predict_proba([[0.5, 9]]), expected, atol=1e-3)
    np.testing.assert_allclose(model.predict_proba([[np.nan, 9]]), 1 / 3)


def test_errors_do_not_add_up_over_many_columns(rng):
    X, queries = rng.normal(0, 1, (2, 400, 150)), rng.normal(0, 1, (60, 150))
    model = NaiveBayes(numeric="kde").fit(X.reshape(800, 150), np.arange(800) // 400)
    joint = sum(exact(X[:, :, j], queries[:, j]) for j in range(150))
    np.testing.assert_allclose(
        model.predict_proba(queries), softmax(joint, 1), atol=1e-3
    )
    queries[7, 140] = np.inf
    with pytest.raises(ValueError, match="Column 140 contains infinity"):
        model.predict(queries)


def test_the_model_does_not_grow_with_the_rows(rng):
    small, large = (
        len(pickle.dumps(fit([rng.normal(k, 1, n) for k in range(2)])))
        for n in (2000, 200_000)
    )
    assert large < 1.5 * small


def test_batches_are_refused_by_the_name_of_the_option():
    data = {"x": [0.5, 1.5, 3.0], "y": [0, 0, 1]}
    model = NaiveBayes(numeric="kde").fit(data, "y")
    with pytest.raises(ValueError, match="numeric='kde'"):
        model.merge(model)
    with pytest.raises(ValueError, match="numeric='kde'"):
        NaiveBayes(numeric="kde").fit(iter([data]), "y")
    assert not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match=r"distributions=.*kde"):
        NaiveBayes(distributions={"x": "kde"}).partial_fit(data, "y")


def test_many_classes_and_columns_of_every_shape(rng):
    shapes = [SHAPES[name] for name in SHAPES if name != "outlier"] * 2
    X = np.array([[shape(rng, 60, k) for shape in shapes] for k in range(23)])
    rows = X.transpose(0, 2, 1).reshape(-1, len(shapes))
    model = NaiveBayes(numeric="kde").fit(rows, np.arange(len(rows)) // 60)
    queries = np.column_stack([rng.permutation(column)[:300] for column in rows.T])
    joint = sum(exact(X[:, j], queries[:, j]) for j in range(len(shapes)))
    np.testing.assert_allclose(
        model.predict_proba(queries), softmax(joint, 1), atol=1e-3
    )
    np.testing.assert_array_equal(
        model.predict(queries), model.predict_joint_log_proba(queries).argmax(1)
    )
