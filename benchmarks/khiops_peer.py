"""Runs Khiops, in an interpreter of its own: ``python khiops_peer.py FOLDER``.

It reads each fold's CSV files, and writes the probabilities and the seconds to fit.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from khiops.sklearn import KhiopsClassifier

for path in sorted(Path(sys.argv[1]).glob("*.train")):
    train, test = (
        pd.read_csv(path.with_suffix(suffix), dtype={"label": str})
        for suffix in (".train", ".test")
    )
    labels, start = train.pop("label"), time.perf_counter()
    model = KhiopsClassifier(n_trees=0).fit(train, labels)
    seconds = time.perf_counter() - start
    probabilities = model.predict_proba(test.astype(train.dtypes))
    probabilities = probabilities[:, model.classes_.astype(str).argsort()]
    result = {"seconds": seconds, "probabilities": probabilities.tolist()}
    path.with_suffix(".json").write_text(json.dumps(result))
