"""The five scikit-learn classes against every peer, and against reading the input."""

import functools
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import naive_bayes

import fastnb
from benchmarks.harness import OURS, Call, best_time, peak_megabytes, same_answer
from benchmarks.native_peers import native_peers
from benchmarks.numpy_models import Plain, Tuned

SKLEARN, TUNED, PLAIN = "scikit-learn", "best NumPy", "plain NumPy"
ONE_THREAD, READ = "fastnb, 1 thread", "read once"
METHODS = ["fit", "predict", "predict_proba"]
WORDS_A_ROW, LEVELS = 100, 12


@dataclass(frozen=True)
class Work:
    kind: str
    form: str
    shape: tuple[int, int, int]  # rows, features, classes
    headline: bool = True

    def title(self):
        form = {"dense": ", dense", "sparse": ", sparse"}.get(self.form, "")
        return self.kind + form + " " + " × ".join(f"{n:,}" for n in self.shape)

    def name(self, method):
        return f"{self.title()}: {method}"

    def targets(self, method):
        """The speed-ups wanted, by peer."""
        if self.kind == "Gaussian":
            goals = {"mlpack": 2.5}, {TUNED: 6 if self.shape[2] < 50 else 3}
        elif self.kind == "Categorical":
            goals = {SKLEARN: 50}, {SKLEARN: 30}
        elif self.form == "sparse":
            goals = {SKLEARN: 10}, {SKLEARN: 7}
        else:
            goals = {SKLEARN: 12}, {SKLEARN: 6, "oneDAL": 2}
        return {"fit": goals[0], "predict": goals[1]}.get(method)


LINEAR = ["Multinomial", "Complement", "Bernoulli"]
WORKS = [
    Work("Gaussian", "normal", (1_000_000, 50, 10)),
    Work("Gaussian", "normal", (2_000_000, 10, 2)),
    Work("Gaussian", "normal", (100_000, 200, 100)),
    *(Work(kind, "sparse", (200_000, 100_000, 20)) for kind in LINEAR),
    *(Work(kind, "dense", (500_000, 100, 10)) for kind in LINEAR),
    Work("Categorical", "codes", (1_000_000, 30, 5)),
    # Neighbouring shapes, which fill no vector or block evenly.
    Work("Gaussian", "normal", (700_001, 23, 3), False),
    Work("Gaussian", "normal", (300_007, 47, 13), False),
    Work("Gaussian", "normal", (50_021, 131, 61), False),
    Work("Multinomial", "sparse", (100_003, 70_001, 7), False),
    Work("Multinomial", "sparse", (100_003, 30_011, 61), False),
    Work("Multinomial", "dense", (300_007, 77, 3), False),
    Work("Multinomial", "dense", (200_003, 131, 13), False),
    Work("Categorical", "codes", (300_007, 17, 7), False),
]


@functools.lru_cache(maxsize=1)
def make_data(form, shape):
    """Return float64 data whose classes overlap, and shuffled labels."""
    n_rows, n_features, n_classes = shape
    rng = np.random.default_rng(0)
    y = rng.permutation(n_rows) % n_classes
    if form == "sparse":
        return documents(rng, y, n_features), y
    if form == "normal":
        X = rng.standard_normal((n_rows, n_features))
        X += rng.normal(0, 0.4, (n_classes, n_features))[y]
        return X, y
    levels = LEVELS if form == "codes" else 4
    X = rng.integers(0, levels, (n_rows, n_features), np.uint8)
    ceilings = rng.integers(levels - 2, levels, (n_classes, n_features), np.uint8)
    if form == "dense":
        ceilings[rng.random(ceilings.shape) < 0.02] = 0  # something for Bernoulli
    return np.minimum(X, ceilings[y]).astype(float), y


def documents(rng, y, n_words):
    """Word counts: common words are common, and each class has some of its own."""
    ranks = (n_words * rng.random((len(y), WORDS_A_ROW)) ** 3).astype(np.int32)
    ranks[:, :10] = (ranks[:, :10] + 97 * y[:, None]) % n_words
    words = rng.permutation(n_words).astype(np.int32)[ranks]
    words.sort(axis=1)
    starts = np.arange(0, words.size + 1, WORDS_A_ROW, dtype=np.int32)
    counts = rng.integers(1, 4, words.size).astype(float)
    X = sparse.csr_array((counts, words.ravel(), starts), (len(y), n_words))
    X.sum_duplicates()
    return X


def read_once(X):
    """Return the best time found to pass over the input, on all cores."""
    if sparse.issparse(X):
        return read_once(X.data) + read_once(X.indices)
    flat = X.ravel()
    parts = np.array_split(flat, os.cpu_count())
    with ThreadPoolExecutor(len(parts)) as pool:
        ways = [lambda: list(pool.map(np.max, parts))]
        if X.dtype == float:
            ways.append(lambda: flat @ flat)
        if X.ndim == 2:  # BLAS reads several rows at a time, which prefetches better
            wide = flat[: len(flat) // 4096 * 4096].reshape(-1, 4096)
            ways.append(lambda: wide @ flat[:4096])
        return min(map(best_time, ways))


def agree(ours, theirs):
    """Labels may differ near ties: mlpack divides by n - 1, oneDAL has no priors."""
    if ours.ndim == 2:
        same_answer(ours, theirs)
    elif (share := np.mean(ours == theirs)) < 0.995:
        raise AssertionError(f"only {share:.1%} of the labels agree")


def contenders(models, method, X, y):
    calls, head = {}, X[:1_000]  # two fits are compared by their labels for these
    for who, model in models.items():
        if method == "fit":
            fit = functools.partial(model.fit, X, y)
            calls[who] = Call(fit, lambda fitted: fitted.predict(head))
        elif hasattr(model, method) and not (who == "oneDAL" and sparse.issparse(X)):
            rows = X[: len(y) // 100] if who in (PLAIN, "mlpack") else X
            predict = functools.partial(getattr(model, method), rows)
            calls[who] = Call(predict, share=rows.shape[0] / len(y))
    return calls


def measure(report, work):
    X, y = make_data(work.form, work.shape)
    Ours = getattr(fastnb, f"{work.kind}NB")
    models = {
        OURS: Ours(),
        ONE_THREAD: Ours(n_threads=1),
        SKLEARN: getattr(naive_bayes, f"{work.kind}NB")(),
        TUNED: Tuned(work.kind),
        **native_peers(work.kind, work.shape[2]),
        **({PLAIN: Plain(work.kind)} if work.headline else {}),
    }
    if not report.wants(work.name("fit")):
        for model in models.values():
            model.fit(X, y)
    read = read_once(X)
    for method in METHODS:
        if not report.wants(work.name(method)):
            continue
        calls = contenders(models, method, X, y)
        row = report.compare(
            work.name(method), calls, targets=work.targets(method), check=agree
        )
        row.seconds[READ] = read
        if (method, work.form) == ("fit", "dense"):
            row.at_most("reads", row.seconds[OURS] / read, 1.2)
        outputs = len(y) * {"fit": 0, "predict": 1}.get(method, work.shape[2])
        peak = row.figures["peak MB"] = peak_megabytes(calls[OURS].run)
        needed = len(pickle.dumps(models[OURS])) + 8 * (outputs + len(y))
        if method == "fit":
            row.at_most("scratch MB", max(peak - needed / 1e6, 0), 64)
        if work.headline and method != "predict_proba":
            row.figures[f"{SKLEARN} MB"] = peak_megabytes(calls[SKLEARN].run)


STYLES = {
    READ: ("|", "black"),
    OURS: ("o", "#d55e00"),
    TUNED: ("s", "#009e73"),
    "mlpack": ("^", "#cc79a7"),
    "oneDAL": ("v", "#e69f00"),
    SKLEARN: ("D", "#0072b2"),
    PLAIN: ("x", "#888888"),
}


def draw(report):
    """One line a workload, one mark a library, on a logarithmic time axis."""
    rows = {row.name: row for row in report.rows}
    works = [w for w in WORKS if w.headline and rows.keys() & map(w.name, METHODS[:2])]
    if not works:
        return
    figure = Figure(figsize=(12, 1.6 + 0.4 * len(works)), layout="constrained")
    marks = {}
    for axes, method in zip(figure.subplots(1, 2, sharey=True), METHODS, strict=False):
        for line, work in enumerate(works):
            if row := rows.get(work.name(method)):
                for who in filter(row.seconds.get, reversed(STYLES)):
                    marker, color = STYLES[who]
                    marks[who] = axes.scatter(
                        row.seconds[who] * 1e3, line, 60, color, marker=marker, zorder=2
                    )
                place = axes.get_yaxis_transform()
                speedup = f"{row.speedup(SKLEARN):.0f}×"
                axes.text(1.01, line, speedup, transform=place, va="center")
        axes.set(xscale="log", xlabel="milliseconds (left is faster)", title=method)
        axes.set_title(f"speed-up over {SKLEARN} ↓", loc="right", fontsize=9, x=1.04)
        axes.set_yticks(range(len(works)), [work.title() for work in works])
        axes.set_ylim(len(works) - 0.5, -0.5)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.grid(color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    shown = [who for who in STYLES if who in marks]
    figure.legend(
        map(marks.get, shown), shown, loc="outside upper center", ncols=7, frameon=False
    )
    figure.savefig(report.folder / "core.png", dpi=130)
    report.notes.append(f"Chart: {report.folder / 'core.png'}")


def run(report):
    for work in WORKS:
        if report.wants(*map(work.name, METHODS)):
            measure(report, work)
    make_data.cache_clear()
    report.notes.append(
        "Shapes are rows × features × classes, in float64. Brackets hold a time over "
        "fastnb's. ~ marks a time scaled up from 1% of the rows. "
        "Memory is tracemalloc's peak, which omits the buffer "
        "that each thread allocates. oneDAL's sparse predict is left out: its labels "
        "do not match its own model's."
    )
    draw(report)
