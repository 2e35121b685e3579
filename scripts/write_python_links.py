"""Writes python/planeflow/_links.py, a class for each transform and step, from its declaration.

Usage: PYTHONPATH=build/python python scripts/write_python_links.py
"""

import json
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from planeflow import _core

TARGET = Path(__file__).resolve().parents[1] / "python/planeflow/_links.py"
HEAD = '''"""The transforms and steps, written by scripts/write_python_links.py. Do not edit."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from ._chain import Chain, Link
'''
# As `ruff format` lays out a keyword of `__init__`.
INDENT = " " * 8
LINE_LENGTH = 100
# The structs whose names are not those of their flags.
CLASS_NAMES = {"db": "Decibels", "length": "FixLength", "columns": "FixColumns"}
PRESET_HELP = (
    "A chain that is known by a name. The overrides are the command's flags, such as mels=40, "
    'length="10s" or log_floor=1e-6, and None for a step removes it'
)
# By `Parameter::Type`.
TYPES = {1: "bool", 2: "int", 3: "float", 4: "str", 5: "ArrayLike", 6: "int | str"}
HINTS = {5: "Give such a text, or the numbers", 6: 'Samples, or a time such as "25ms" or "2.5s"'}


class Parameter(NamedTuple):
    name: str
    type: int
    optional: bool
    required: bool
    default: Any
    help: str
    choices: list[str]
    unset: str

    def has_own_word(self) -> bool:
        return self.unset not in ("none", "auto")

    def keyword(self) -> str:
        choices = ", ".join(map(literal, self.choices))
        annotation = f"Literal[{choices}]" if self.choices else TYPES[self.type]
        annotation += f" | Literal[{literal(self.unset)}]" if self.has_own_word() else ""
        annotation += ' | Literal["auto"]' if self.type == 3 and self.default == "auto" else ""
        annotation += " | None" if self.optional else ""
        default = "" if self.required else f" = {literal(self.default)}"
        line = f"{self.name}: {annotation}{default}"
        if len(line) + len(INDENT) < LINE_LENGTH:
            return line
        return line.replace(f"[{choices}]", f"[\n{INDENT}    {choices}\n{INDENT}]")

    def description(self) -> str:
        unset = f'None stands for "{self.unset}"' if self.has_own_word() else ""
        sentences = (self.help.replace("--", ""), HINTS.get(self.type), unset)
        return f"{self.name}: " + " ".join(f"{each}." for each in sentences if each)


def literal(value: object) -> str:
    if isinstance(value, list):
        return repr(tuple(value))
    return json.dumps(value) if isinstance(value, str) else repr(value)


def class_name(name: str) -> str:
    return CLASS_NAMES.get(name, name.title().replace("-", ""))


def docstring(summary: str, title: str, entries: list[str], indent: str) -> list[str]:
    def wrapped(text: str, first: str, later: str) -> list[str]:
        text = text.replace("\\", "\\\\")
        return textwrap.wrap(text, 96, initial_indent=first, subsequent_indent=later)

    lines = wrapped(f'"""{summary}.', indent, indent)
    if entries:
        lines += ["", f"{indent}{title}:"]
    for entry in entries:
        lines += wrapped(entry, indent + " " * 4, indent + " " * 8)
    return [*lines, f'{indent}"""'] if len(lines) > 1 else [lines[0] + '"""']


def class_lines(
    name: str, is_transform: bool, help: str, parameters: list[Parameter], presets: dict[str, str]
) -> list[str]:
    """A transform's first parameter may come by position, and so may a step's up to a switch."""
    switches = [at for at, each in enumerate(parameters) if each.type == 1]
    positional = 1 if is_transform else min(switches, default=len(parameters))
    keywords = [each.keyword() for each in parameters]
    entries = [each.description() for each in parameters]
    if is_transform:
        keywords.append("sample_rate: float | None = None")
        entries.append("sample_rate: The rate of the samples that reach it, in Hz.")
    if positional < len(keywords):
        keywords.insert(positional, "*")
    lines = ["", "", f'class {class_name(name)}(Link, name="{name}"):']
    lines += [*docstring(help, "Args", entries, " " * 4), "", "    def __init__("]
    lines += [f"{INDENT}{keyword}," for keyword in ("self", *keywords)] + ["    ) -> None:"]
    values = [f'            "{each.name}": {each.name},' for each in parameters]
    lines += ["        values = {", *values, "        }"] if values else []
    lines.append(
        f"        self._set({'values' if values else '{}'}{', sample_rate' * is_transform})"
    )
    if presets:
        described = [f"{preset}: {text}." for preset, text in presets.items()]
        lines += ["", "    @classmethod", "    def preset(", "        cls,"]
        lines += ["        name: Literal[", *(f"            {literal(each)}," for each in presets)]
        lines += ["        ],", "        **overrides: Any,", "    ) -> Chain:"]
        lines += docstring(PRESET_HELP, "Names", described, " " * 8)
        lines.append("        return cls._preset(name, overrides)")
    return lines


def source() -> str:
    declarations = _core.declarations()
    names = sorted(class_name(each[0]) for each in declarations)
    lines = [HEAD, "__all__ = [", *(f'    "{name}",' for name in names), "]"]
    for name, is_transform, help, parameters, presets in declarations:
        listed = [Parameter(*each) for each in parameters]
        lines += class_lines(name, is_transform, help, listed, presets)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(source())
