"""Write the reference pages beside this file, from the docstrings of the public names."""

import inspect
import re
from pathlib import Path

import pytest_modelcheck as mc
from pytest_modelcheck.form.checks.base import FormCheck

GENERATED = "<!-- Made from the docstrings by `make reference`. -->"
# Methods that a `Study` inherits for the sake of the checks, and that are no part of the public interface.
INNER = {"drawn", "point_at", "spread"}
# A name goes on the first page that has the start of its module's name.
PAGES = {
    "form-checks": ("Checks of form", ("form.checks",)),
    "models": ("Models and domains", ("form", "domains", "tables")),
    "simulation-checks": ("Checks by simulation", ("simulation.checks",)),
    "experiments": ("Experiments", ("simulation.experiments.experiment", "simulation.experiments.measures")),
    "studies": ("Studies and simulated data", ("simulation",)),
    "running": ("Running checks, and their results", ("",)),
}


def signature_of(thing):
    """Without annotations, since the docstring gives the types in words."""
    if thing in (mc.Check, mc.DeclarationError, mc.Status):  # users do not call these
        return ""
    signature = inspect.signature(thing)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    text = str(signature.replace(parameters=plain, return_annotation=signature.empty))
    return re.sub(r"<class '(\w+)'>", r"\1", text).replace("<factory>", "...")


def as_list(entries):
    lines = []
    for heading, description in re.findall(r"^(\S.*)\n?((?:^(?: .*)?\n?)*)", entries, re.MULTILINE):
        name, _, kind = heading.partition(" : ")
        lines.append(
            f"- `{name}`{f' ({kind})' if kind else ''}: {' '.join(description.split())}".rstrip(": ")
        )
    return "\n".join(lines)


def as_markdown(docstring):
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{4,}\n", inspect.cleandoc(docstring), flags=re.MULTILINE)
    blocks = [summary.strip()]
    for title, body in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if title == "Examples":
            blocks += [
                f"```pycon\n{part}\n```" if part.startswith(">>>") else part for part in body.split("\n\n")
            ]
        elif title == "Parameters":
            blocks.append(as_list(body))
        else:
            blocks += [f"{title}:", body if title == "Notes" else as_list(body)]
    return blocks


def methods_of(kind):
    """Those that list parameters or belong to a class of results. What all checks inherit is given once."""
    owners = [kind] if issubclass(kind, mc.Check) else reversed(kind.__mro__)
    own = (owner for owner in owners if owner.__module__.startswith(mc.__name__))
    for name, member in {name: member for owner in own for name, member in vars(owner).items()}.items():
        is_documented = "Parameters\n" in (member.__doc__ or "") or kind in (mc.Results, mc.Experiment)
        if inspect.isfunction(member) and is_documented and not (name.startswith("_") or name in INNER):
            yield name, member


def method_entries(owner, kind):
    for name, method in methods_of(kind):
        yield from [f"### {owner}.{name}", f"`{name}{signature_of(method)}`", *as_markdown(method.__doc__)]


def entry(name):
    thing = getattr(mc, name)
    yield from [f"## {name}", f"`mc.{name}{signature_of(thing)}`", *as_markdown(thing.__doc__)]
    if inspect.isclass(thing):
        yield from method_entries(name, thing)


def page_of(name):
    module = getattr(mc, name).__module__.removeprefix("pytest_modelcheck.")
    if name == "sweep":
        return "experiments"
    return next(page for page, (_, starts) in PAGES.items() if module.startswith(starts))


def links_to(names, file=""):
    return " · ".join(f"[{name}]({file}#{name.lower()})" for name in names)


def pages():
    """The text of each page, by its file's name."""
    texts, index = {}, ["# Reference", GENERATED]
    for page, (title, _) in PAGES.items():
        names = sorted((name for name in mc.__all__ if page_of(name) == page), key=str.lower)
        blocks = [
            f"# Reference: {title.lower()}",
            GENERATED,
            "The examples assume `import numpy as np` and `import pytest_modelcheck as mc`.\n"
            "In their output, `...` stands for text that is left out.",
            links_to(names),
        ]
        if page == "form-checks":
            blocks += ["## Methods of every check of form", *method_entries("check", FormCheck)]
        blocks += [block for name in names for block in entry(name)]
        texts[f"{page}.md"] = "\n\n".join(blocks) + "\n"
        index += [f"## [{title}]({page}.md)", links_to(names, f"{page}.md")]
    return texts | {"README.md": "\n\n".join(index) + "\n"}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
