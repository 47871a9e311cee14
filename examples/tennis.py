"""Will we play tennis? The textbook example, on a table of words.

Of 15 days, 10 had tennis. Of those 10, 2 were sunny, 4 humid and 6 had a weak wind; of
the other 5, the counts are 4, 4 and 2. So a sunny, humid day with a weak wind scores

    yes: 10/15 * 2/10 * 4/10 * 6/10 = 0.0320
    no:   5/15 * 4/5  * 4/5  * 2/5  = 0.0853
"""

import numpy as np

from fastnb import naive_bayes

days = {
    "outlook": ["sunny"] * 2 + ["overcast"] * 4 + ["rain"] * 5 + ["sunny"] * 4,
    "humidity": ["high"] * 4 + ["low"] * 7 + ["high"] * 4,
    "wind": ["weak"] * 6 + ["strong"] * 7 + ["weak"] * 2,
    "play": ["yes"] * 10 + ["no"] * 5,
}
model = naive_bayes("play ~ .", days, alpha=0)

today = {"outlook": "sunny", "humidity": "high", "wind": "weak"}
joint = np.exp(model.predict_joint_log_proba([today])[0])
posterior = model.predict_proba_one(today)
for answer, probability in zip(model.classes_, joint, strict=True):
    print(f"{answer:>3}: joint {probability:.4f}, posterior {posterior[answer]:.3f}")
print("Play today?", model.predict_one(today))

# What is unknown is no evidence.
print("With no forecast?", model.predict_one(today | {"outlook": None}))
