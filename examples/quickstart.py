"""Fit a classifier, ask it about new rows, and keep it learning. Needs only fastnb."""

import time

import numpy as np

from fastnb import GaussianNB

rng = np.random.default_rng(0)
FRUITS = np.array(["apple", "lemon", "orange"])
TYPICAL = np.array([[160, 7.4, 3.6], [105, 5.8, 2.3], [175, 7.6, 4.0]])  # g, cm, pH
SPREAD = np.array([20, 0.5, 0.15])


def harvest(n_fruits):
    kinds = rng.integers(len(FRUITS), size=n_fruits)
    return rng.normal(TYPICAL[kinds], SPREAD), FRUITS[kinds]


X, y = harvest(1_000_000)
start = time.perf_counter()
model = GaussianNB().fit(X, y)
print(f"Fitted {len(X):,} rows in {(time.perf_counter() - start) * 1000:.0f} ms.")
print(f"Accuracy on new rows: {model.score(*harvest(100_000)):.1%}")

fruit = [[168, 7.5, 3.75]]
print(f"168 g, 7.5 cm and pH 3.75 is most likely: {model.predict(fruit)[0]}")
for name, probability in zip(
    model.classes_, model.predict_proba(fruit)[0], strict=True
):
    print(f"  {name:8}{probability:6.1%}")

model.partial_fit(*harvest(500))
print(f"After another batch the model has seen {model.class_count_.sum():,.0f} rows.")
