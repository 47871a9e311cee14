"""Every example script, snippet in the manual and docstring runs as it stands."""

import doctest
import inspect
import re
import textwrap
from pathlib import Path

import pytest

import fastnb
import fastnb.dask

pytestmark = pytest.mark.once

ROOT = Path(__file__).parent.parent
SNIPPET = re.compile(r"^ *```(?:python|py)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# The scripts that read a file which the user names, and the text of one such file.
INPUT_FILES = {
    "dna_reads.py": "sequence,taxonomy\n" + "acgtacggtcaa,A\nttgaccatgcgt,B\n" * 10,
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


def public_docstrings():
    """Return each docstring that has examples, under the first name that leads to it.

    pytest's ``--doctest-modules`` misses the methods of a class whose ``__module__``
    is not the module that defines it.
    """
    names = {}
    for module in fastnb, fastnb.dask:
        for name in module.__all__:
            public, path = getattr(module, name), f"{module.__name__}.{name}"
            names.setdefault(public.__doc__, path)
            for base in public.__mro__ if inspect.isclass(public) else ():
                for attribute in vars(base):
                    if not attribute.startswith("_"):
                        member = getattr(base, attribute, vars(base)[attribute])
                        names.setdefault(member.__doc__, f"{path}.{attribute}")
    return [
        pytest.param(name, text, id=name)
        for text, name in names.items()
        if text and ">>>" in text
    ]


@pytest.mark.parametrize(("name", "docstring"), public_docstrings())
def test_docstring(name, docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    runner, report = (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS),
        [],
    )
    assert not runner.run(examples, out=report.append).failed, "".join(report)


def test_docstrings_are_found_for_classes_methods_and_functions():
    found = {case.id.rpartition(".")[2] for case in public_docstrings()}
    assert found >= {*fastnb.__all__, "predict_one", "merge", "save"} - {"show_config"}
