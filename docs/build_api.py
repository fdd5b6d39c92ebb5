"""Rewrite docs/api/ and its index from the docstrings: `python docs/build_api.py`."""

import importlib
import inspect
from pathlib import Path

from adahmm import HMM, CategoricalHMM, GaussianHMM
from adahmm.emissions.base import Emission

DOCS = Path(__file__).parent
MODULES = [
    "",
    ".emissions",
    ".kernels",
    ".models",
    ".events",
    ".folders",
    ".labelling",
    ".metrics",
    ".tables",
    ".io",
    ".features",
    ".datasets",
    ".plot",
]
INDEX = """# API reference

`docs/build_api.py` builds these pages from the docstrings. The estimators are in `adahmm` itself.

| Module | Summary |
|---|---|
"""


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("adahmm")


def call(name, function):
    """The signature without annotations, which Python versions print differently."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def docstring(thing):
    """Markdown, with indented sections such as `Args:` kept as they are laid out."""
    paragraphs = inspect.cleandoc(thing.__doc__ or "").split("\n\n")
    return [f"```text\n{text}\n```" if "\n    " in text else text for text in paragraphs]


def methods(thing):
    for name, method in inspect.getmembers(thing, inspect.isroutine):
        if not name.startswith(("_", "set_")) and is_ours(method):
            yield "\n\n".join([f"**`{call(name, method)}`**", *filter(None, docstring(method))])


def describe(name, thing):
    yield from [f"## {name}", f"`{call(name, thing)}`", *docstring(thing)]
    if thing in (CategoricalHMM, GaussianHMM):
        shared = set(methods(HMM))
        yield from (text for text in methods(thing) if text not in shared)
        yield "The other methods are those of [HMM](#hmm)."
    # A family's methods are for the models to call: contributing.md describes them.
    elif inspect.isclass(thing) and not issubclass(thing, Emission):
        yield from methods(thing)


def public(module):
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", own):
        if not name.startswith("_") and is_ours(thing := getattr(module, name)):
            yield name, thing


def page(module, things):
    contents = ", ".join(f"[{name}](#{name.lower()})" for name in things)
    blocks = [f"# {module.__name__}", *docstring(module), contents]
    for name, thing in things.items():
        blocks += describe(name, thing)
    return "\n\n".join(filter(None, blocks)) + "\n"


def build():
    """The text of each page, by its path within docs/."""
    pages, seen = {"api.md": INDEX}, []
    for suffix in MODULES:
        module = importlib.import_module(f"adahmm{suffix}")
        things = {name: thing for name, thing in public(module) if thing not in seen}
        seen += things.values()
        path, summary = f"api/{module.__name__}.md", docstring(module)[0].replace("\n", " ")
        pages[path] = page(module, things)
        pages["api.md"] += f"| [`{module.__name__}`]({path}) | {summary} |\n"
    return pages


if __name__ == "__main__":
    for path, text in build().items():
        (DOCS / path).write_text(text, encoding="utf-8")
