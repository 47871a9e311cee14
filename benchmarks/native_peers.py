"""mlpack and oneDAL behind ``fit`` and ``predict``, where they are installed."""

from scipy import sparse

from benchmarks.harness import optional

mlpack, daal4py = optional("mlpack"), optional("daal4py")


class Mlpack:
    def fit(self, X, y):
        self.model = mlpack.nbc(training=X, labels=y)["output_model"]
        return self

    def predict(self, X):
        return mlpack.nbc(input_model=self.model, test=X)["predictions"].ravel()


class OneDal:
    def __init__(self, n_classes):
        self.n_classes = n_classes

    def fit(self, X, y):
        method = "defaultDense"
        if sparse.issparse(X):
            X, method = sparse.csr_matrix(X), "fastCSR"
        job = daal4py.multinomial_naive_bayes_training(self.n_classes, method=method)
        self.model = job.compute(X, y[:, None].astype(float)).model
        return self

    def predict(self, X):
        if sparse.issparse(X):
            # Only to check the fit: oneDAL 2025.11's own sparse predictions are wrong.
            return (X @ self.model.LogTheta.T).argmax(axis=1)
        job = daal4py.multinomial_naive_bayes_prediction(self.n_classes)
        return job.compute(X, self.model).prediction.ravel()


def native_peers(kind, n_classes):
    """Return new models, by name, from the libraries that have this kind."""
    if kind == "Gaussian" and mlpack:
        return {"mlpack": Mlpack()}
    if kind == "Multinomial" and daal4py:
        return {"oneDAL": OneDal(n_classes)}
    return {}
