"""The ways in which a model is stored and brought back."""

import io
import pickle

import joblib

import fastnb


def through_file(model):
    file = io.BytesIO()
    model.save(file)
    return fastnb.load(file)


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return joblib.load(io.BytesIO(file.getvalue()))


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))
