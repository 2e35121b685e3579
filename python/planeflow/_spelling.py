"""Spells the parameters that a message names in backquotes as Python's keywords and steps."""

import json
import re
from functools import cache
from typing import Any, NamedTuple

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?")
QUOTED = re.compile(r"`([A-Za-z_]\w*)(?:\.(\w+))?(?:=([^`]*))?`")
# As in "`Window=30s` with `Window.pad_last`", which is one call in Python.
SAME_STEP_TWICE = re.compile(r"\b([A-Z]\w+)\(([^()]+)\)(?: and| with)? \1\((\w+=[^()]+)\)")


class Names(NamedTuple):
    #: The annotation of each parameter of each link.
    links: dict[str, dict[str, str]]
    #: The links that can be made without an argument.
    complete_links: set[str]
    #: The annotation of each keyword that Python has.
    keywords: dict[str, str]


@cache
def known_names() -> Names:
    import inspect

    from . import Chain, Config, Link, read, run

    def annotations(function: Any) -> dict[str, str]:
        parameters = inspect.signature(function).parameters
        return {name: str(each.annotation) for name, each in parameters.items()}

    names = Names({}, set(), {})
    for link in Link._by_name.values():
        names.links[link.__name__] = annotations(link)
        if all(x.default is not x.empty for x in inspect.signature(link).parameters.values()):
            names.complete_links.add(link.__name__)
    for own in (*names.links.values(), *map(annotations, (run, Config, Chain.__call__, read))):
        names.keywords.update(own)
    return names


def literal(value: str, annotation: str) -> str:
    if value in ("true", "false"):
        return value.title()
    if value == "none" and "None" in annotation:
        return "None"
    value = value.strip("'")
    if "Sequence" in annotation and "," in value:
        return f"[{', '.join(literal(each, '') for each in value.split(','))}]"
    return value if NUMBER.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def keyword(name: str, value: str | None, annotation: str) -> str:
    if value is not None:
        return f"{name}={literal(value, annotation)}"
    return f"{name}=True" if "bool" in annotation else f"{name}="


def spelled(quoted: re.Match[str]) -> str:
    name, member, value = quoted.groups()
    name = "output" if name == "path" else name
    links, complete_links, keywords = known_names()
    if member is not None:
        is_known = member in links.get(name, ())
        return f"{name}({keyword(member, value, links[name][member])})" if is_known else quoted[0]
    if name in links and value is None:
        return f"{name}()" if name in complete_links else name
    if name in links:
        is_pair = re.fullmatch(r"\d+x\d+", value)
        return f"{name}({value.replace('x', ', ') if is_pair else literal(value, '')})"
    if name not in keywords:
        return quoted[0]
    is_subject = value is None and quoted.string.startswith(" is ", quoted.end())
    return name if is_subject else keyword(name, value, keywords[name])


def with_keywords(message: str) -> str:
    """`time_unit=s` becomes time_unit="s", and `Window.pad_last` Window(pad_last=True)."""
    if "`" not in message:
        return message
    return SAME_STEP_TWICE.sub(r"\1(\2, \3)", QUOTED.sub(spelled, message))
