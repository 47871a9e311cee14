"""Whom should a bank call? From a raw frame, where few say yes, to a saved model.

The customers are invented. Needs pandas and matplotlib, and writes a picture and a
model file to the current folder.
"""

import numpy as np
import pandas as pd

import fastnb


def invent_customers(n):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "job": rng.choice(["office", "manual", "student", "retired", None], n),
            "balance": rng.lognormal(7, 1.3, n).round(),
            "has_loan": rng.random(n) < 0.4,
            "last_time": rng.choice(["no", "yes", None], n, p=[0.15, 0.05, 0.8]),
        },
        index=[f"customer {i}" for i in range(n)],
    )
    log_odds = (
        1.2 * ((frame.age < 26) | (frame.age > 65))
        + 0.7 * frame.job.isin(["student", "retired"])
        + 0.5 * np.log(frame.balance / 1000)
        - 1.0 * frame.has_loan
        + 2.5 * (frame.last_time == "yes")
        - 3.3
    )
    return frame.assign(signs=np.where(rng.logistic(size=n) < log_odds, "yes", "no"))


customers = invent_customers(21_000)
past, new = customers.iloc[:20_000], customers.iloc[20_000:].drop(columns="signs")

# Accuracy looks good, but the baseline and the recall of "yes" show that it is not.
print(fastnb.evaluate(fastnb.NaiveBayes(), past, "signs", random_state=0))

# To miss a customer who would sign costs eight times as much as a wasted call.
# Decisions by cost are only as good as the probabilities, hence calibrate.
report = fastnb.evaluate(
    fastnb.NaiveBayes(costs={("yes", "no"): 8}, calibrate=True),
    past,
    "signs",
    grid={"numeric": ["gaussian", "kde", "binned"]},
    scoring="cost",
    random_state=0,
)
print("", report, sep="\n")
report.plot()[0].figure.savefig("campaign.png")
report.best_model.save("campaign.fnb")

# Later, in the call centre. Every reason is for or against "yes".
model = fastnb.load("campaign.fnb")
why = model.explain(new, label="yes")
print(
    f"\nCall {(why.predicted == 'yes').sum()} of {len(new)} customers. The likeliest:"
)
print(why[why.probability.argmax()])
reasons = pd.DataFrame(why.to_numpy(), why.index, why.features)
print("", reasons.head().round(2), sep="\n")
