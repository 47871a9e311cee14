"""Printed tables and plotted labels show users' text as it was typed."""

import numpy as np
import pytest

from fastnb._inspection.display import ResultTable
from fastnb._inspection.plotting import add_legend, name_ticks, panels

pytestmark = pytest.mark.once

AWKWARD = ["<b>", "$5 or $6", "Sí", "$\\nonsense{$", "_hidden"]


def test_text_is_aligned_and_commands_no_terminal():
    table = ResultTable({"name": ["日本", "a\x1b\n", " b"], "x": [1.5, -12.25, 1e-9]})
    assert str(table).splitlines() == [
        "name          x",
        "日本       1.50",
        "a\\x1b\\n  -12.25",
        '" b"      1e-09',
    ]


def test_html_is_escaped():
    page = ResultTable({"<i>": AWKWARD}, title="<u>")._repr_html_()
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    assert all(text in page for text in ("&lt;b&gt;", "$5 or $6", "mathjax_ignore"))


def test_a_large_table_prints_its_ends_and_converts_whole():
    table = ResultTable({f"c{j}": np.arange(1000) for j in range(50)})
    assert len(str(table).splitlines()) == 63
    assert str(table).endswith("999\n[1,000 rows, 50 columns]")
    assert table.to_pandas().shape == table.to_polars().shape == (1000, 50)


def test_a_repeated_heading_loses_no_column():
    assert ResultTable([("a", [1]), ("a", [2])]).to_dict() == {"a": [1], "a_": [2]}


def test_plotted_labels_are_not_formulas():
    from matplotlib.figure import Figure

    ax = Figure().add_subplot()
    assert panels(ax) == (ax, [ax])
    name_ticks(ax.yaxis, AWKWARD)
    add_legend(ax, ax.plot(np.eye(5)), AWKWARD)
    ax.figure.draw_without_rendering()
    for texts in ax.get_yticklabels(), ax.get_legend().get_texts():
        assert [text.get_text() for text in texts] == AWKWARD
    with pytest.raises(ValueError, match="needs 2 axes"):
        panels(ax, 2)


def test_plotting_without_matplotlib_names_the_extra(run_python):
    code = """
        import sys
        sys.modules["matplotlib"] = None
        from fastnb._inspection.plotting import panels
        try:
            panels(None)
        except ImportError as error:
            print(error)
    """
    assert "fastnb[plot]" in run_python(code)
