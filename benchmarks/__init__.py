"""Benchmarks: ``python -m benchmarks [suite ...] [--only pattern]``.

A suite is a module named ``bench_<suite>.py`` with a function ``run(report)``::

    def run(report):
        if report.wants("sort 1M"):
            x = np.random.default_rng(0).random(1_000_000)
            row = report.compare(
                "sort 1M",
                {"fastnb": lambda: np.sort(x), "Python": lambda: sorted(x)},
                targets={"Python": 10},
            )
            row.figures["peak MB"] = peak_megabytes(lambda: np.sort(x))

Each suite's table is printed, and written to ``build/benchmarks`` as Markdown and JSON.
"""
