from fastnb._typing import Array

def judge(probabilities: Array, truth: Array) -> tuple[Array, Array]: ...
def tally(
    predicted: Array, truth: Array, own: Array, weights: Array | None, n_classes: int
) -> tuple[Array, float]: ...
def count_rivals(
    probabilities: Array,
    truth: Array,
    weights: Array | None,
    thresholds: Array,
    starts: Array,
) -> Array: ...
def deal_groups(codes: Array, ends: Array, n_classes: int, n_folds: int) -> Array: ...
