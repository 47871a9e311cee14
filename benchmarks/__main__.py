"""The command line: finds the suites, runs them and saves their tables."""

import argparse
import importlib
import platform
import re
from pathlib import Path

import fastnb
from benchmarks.harness import Report

SUITES = sorted(
    path.stem.removeprefix("bench_")
    for path in Path(__file__).parent.glob("bench_*.py")
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", help=f"default: {' '.join(SUITES)}")
    parser.add_argument(
        "--only",
        default="",
        type=lambda pattern: re.compile(pattern, re.IGNORECASE),
        help="a regular expression that the rows' names must contain",
    )
    parser.add_argument("--output", default="build/benchmarks", type=Path)
    parser.add_argument("--seed", default=0, type=int, help="the sweep's draw")
    parser.add_argument("--cases", default=200, type=int, help="the sweep's size")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")

    print(f"{platform.platform()}, Python {platform.python_version()}")
    fastnb.show_config()
    options.output.mkdir(parents=True, exist_ok=True)
    for suite in options.suites or SUITES:
        report = Report(suite, options.only, options.output, options)
        importlib.import_module(f"benchmarks.bench_{suite}").run(report)
        if report.rows:
            print(f"\n{report.markdown()}")
            report.save()


if __name__ == "__main__":
    main()
