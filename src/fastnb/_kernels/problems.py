"""Turns the problem bits that kernels return into errors and warnings."""

from fastnb._kernels.rows import Problem
from fastnb._warn import warn

_MESSAGES = {
    Problem.MALFORMED: "X is malformed: an index or offset in it is out of range.",
    Problem.MISSING: (
        "Input X contains NaN. {model} does not accept missing values; "
        "fastnb.NaiveBayes does."
    ),
    Problem.INFINITE: "Input X contains infinity or a value too large for float64.",
    Problem.NEGATIVE: "Negative values in data passed to {model} (input X).",
    Problem.OVERFLOW: (
        "X or sample_weight holds values so large that sums of them or of their "
        "squares overflow float64. Rescale them."
    ),
    Problem.OUT_OF_RANGE: "X holds a category code beyond the declared levels.",
}


class BadValuesError(ValueError):
    """Values that a kernel refused; ``problem`` is the first of what it found."""

    def __init__(self, problems: int) -> None:
        self.problem = next(problem for problem in _MESSAGES if problems & problem)
        super().__init__(*self.naming("this model").args)

    def naming(self, model: object) -> ValueError:
        """Return the error that the user of ``model`` should see."""
        name = model if isinstance(model, str) else type(model).__name__
        return ValueError(_MESSAGES[self.problem].format(model=name))


def report(problems: int) -> None:
    """Raise or warn for the bits that a job returned."""
    if problems & Problem.NO_MEMORY:
        raise MemoryError
    if problems & ~Problem.FRACTION:
        raise BadValuesError(problems)
    if problems:
        warn(
            "X holds fractions, which were truncated to category codes. "
            "fastnb.NaiveBayes takes numbers and categories as they are."
        )
