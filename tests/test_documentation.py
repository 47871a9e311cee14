"""Every example script and every Python snippet in the manual runs as it stands."""

import re
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

ROOT = Path(__file__).parent.parent
SNIPPET = re.compile(r"^ *```(?:python|py)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# The scripts that read a file which the user names, and the text of one such file.
INPUT_FILES = {
    "spam_filter.py": "spam\tWin a free prize now\nham\tSee you at lunch\n" * 50,
}


def snippets(page):
    return list(map(textwrap.dedent, SNIPPET.findall(page.read_text("utf-8"))))


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name
)
def test_example(script, run_python, tmp_path):
    arguments = [str(script)]
    if script.name in INPUT_FILES:
        (tmp_path / "input").write_text(INPUT_FILES[script.name])
        arguments.append("input")
    code = f"""
        import runpy, sys
        sys.argv = {arguments!r}
        runpy.run_path(sys.argv[0], run_name="__main__")
    """
    assert run_python(code)


@pytest.mark.parametrize(
    "page",
    list(filter(snippets, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])),
    ids=lambda page: page.name,
)
def test_page(page, run_python):
    code = f"""
        for number, snippet in enumerate({snippets(page)!r}, 1):
            exec(compile(snippet, f"{page.name}, snippet {{number}}", "exec"))
        print("finished")
    """
    assert run_python(code).endswith("finished")
