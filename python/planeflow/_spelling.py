"""Spells the parameters that a message names in backquotes as Python's keywords and steps."""

import json
import re
from functools import cache
from typing import Any

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?")
QUOTED = re.compile(r"`([A-Za-z_]\w*)(?:\.(\w+))?(?:=([^`]*))?`")
# As in "`Window=30s` with `Window.pad_last`", which is one call in Python.
SAME_STEP_TWICE = re.compile(r"\b([A-Z]\w+)\(([^()]+)\)(?: and| with)? \1\((\w+=[^()]+)\)")


@cache
def known_names() -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """The annotation of each parameter of each link, and of each keyword that Python has."""
    import inspect

    from . import Chain, Config, Link, read

    def annotations(function: Any) -> dict[str, str]:
        parameters = inspect.signature(function).parameters
        return {name: str(each.annotation) for name, each in parameters.items()}

    links = {link.__name__: annotations(link) for link in Link._by_name.values()}
    keywords: dict[str, str] = {}
    for own in (*links.values(), *map(annotations, (Config, Chain.__call__, read))):
        keywords |= own
    return links, keywords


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
    links, keywords = known_names()
    if member is not None:
        is_known = member in links.get(name, ())
        return f"{name}({keyword(member, value, links[name][member])})" if is_known else quoted[0]
    if name in links and value is None:
        return name if links[name] else f"{name}()"
    if name in links:
        is_pair = re.fullmatch(r"\d+x\d+", value)
        return f"{name}({value.replace('x', ', ') if is_pair else literal(value, '')})"
    return keyword(name, value, keywords[name]) if name in keywords else quoted[0]


def with_keywords(message: str) -> str:
    """`time_unit=s` becomes time_unit="s", and `Window.pad_last` Window(pad_last=True)."""
    if "`" not in message:
        return message
    return SAME_STEP_TWICE.sub(r"\1(\2, \3)", QUOTED.sub(spelled, message))
