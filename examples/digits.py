"""Run scikit-learn's digits through both libraries: the same answers, and the times."""

import timeit

import numpy as np
from sklearn import naive_bayes
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import fastnb

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
MODELS = {
    "GaussianNB": {"var_smoothing": 0.01},
    "MultinomialNB": {},
    "ComplementNB": {},
    "BernoulliNB": {"binarize": 8},
    "CategoricalNB": {"min_categories": 17},  # a pixel runs from 0 to 16
}


def milliseconds(model):
    def fit_and_predict():
        model.fit(X_train, y_train).predict(X_test)

    return min(timeit.repeat(fit_and_predict, number=1, repeat=10)) * 1000


print("model          accuracy  same labels  largest gap in P  scikit-learn    fastnb")
for name, params in MODELS.items():
    ours, theirs = getattr(fastnb, name)(**params), getattr(naive_bayes, name)(**params)
    our_time, their_time = milliseconds(ours), milliseconds(theirs)
    same = np.mean(ours.predict(X_test) == theirs.predict(X_test))
    gap = np.abs(ours.predict_proba(X_test) - theirs.predict_proba(X_test)).max()
    print(
        f"{name:15}{ours.score(X_test, y_test):8.1%}{same:13.1%}{gap:18.1e}"
        f"{their_time:11.2f} ms{our_time:7.2f} ms"
    )
print("Times are for one fit and one predict.")
