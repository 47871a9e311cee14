"""The corpora that quality is measured on, from the folder that FASTNB_DATA names.

Each is ``(documents, labels, splits)``: its own test set, or three stratified folds.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.quality_data import FOLDER


def split(documents, labels, is_test=None):
    documents, labels = np.array(documents.fillna(""), object), labels.to_numpy(str)
    if is_test is None:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        return documents, labels, list(folds.split(documents, labels))
    return documents, labels, [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]


def sentences(name):
    def read():
        frame = pd.read_csv(FOLDER / "accuracy" / f"{name}.csv.gz")
        is_test = frame["test"].to_numpy(bool) if name == "trec" else None
        return split(frame["text"], frame["y"], is_test)

    return read


def banking():
    train, test = (
        pd.read_csv(FOLDER / "text" / f"banking77_{part}.csv.gz")
        for part in ("train", "test")
    )
    frame = pd.concat([train, test])
    is_test = np.arange(len(frame)) >= len(train)
    return split(frame["text"], frame["category"], is_test)


def sms():
    path = FOLDER / "text" / "sms_spam.tsv.gz"
    frame = pd.read_csv(path, sep="\t", header=None, quoting=3)
    return split(frame[1], frame[0])


def languages():
    frame = pd.read_csv(FOLDER / "text" / "nusax_mt_train.csv.gz", index_col=0).melt()
    return split(frame["value"], frame["variable"])


# The constants of ``TextNB.auto()`` were chosen on the first three alone.
TUNED_ON = {"MR": sentences("mr"), "TREC": sentences("trec"), "Banking77": banking}
HELD_APART = {"CR": sentences("cr"), "SMS": sms, "NusaX languages": languages}
