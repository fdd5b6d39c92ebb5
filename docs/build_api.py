"""Rewrite docs/api.md from the docstrings: `python docs/build_api.py`."""

import importlib
import inspect
from pathlib import Path

from adahmm.emissions.base import Emission

PAGE = Path(__file__).with_name("api.md")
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


def describe(name, thing):
    yield f"### {name}"
    yield f"`{call(name, thing)}`"
    yield from docstring(thing)
    # A family's methods are for the models to call: contributing.md describes them.
    if inspect.isclass(thing) and not issubclass(thing, Emission):
        for method_name, method in inspect.getmembers(thing, inspect.isroutine):
            if not method_name.startswith(("_", "set_")) and is_ours(method):
                yield f"**`{call(method_name, method)}`**"
                yield from docstring(method)


def build():
    blocks, seen = ["# API reference", "Built from the docstrings by `docs/build_api.py`."], []
    for suffix in MODULES:
        module = importlib.import_module(f"adahmm{suffix}")
        blocks += [f"## {module.__name__}", *docstring(module)]
        own = [
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        for name in getattr(module, "__all__", own):
            thing = getattr(module, name)
            if not name.startswith("_") and is_ours(thing) and thing not in seen:
                seen.append(thing)
                blocks += describe(name, thing)
    return "\n\n".join(block for block in blocks if block) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")
