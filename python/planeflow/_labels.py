"""The labels of a data set, and the classes that they stand for."""

import numbers
import os
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._files import Signal
from ._places import as_array, place_of

DECIMAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*", re.ASCII)
#: Equal for the labels of one class. Numbers sort first, and by value.
ClassKey = tuple[bool, Decimal | str]


def folder_labels(signals: Sequence[Signal]) -> list[str]:
    """The name of each file's folder, unless another folder's name might be the class."""
    folders = {signal.file.parent: signal.file for signal in signals}
    top = Path(os.path.commonpath(list(folders)))
    for folder, file in folders.items():
        if len(folders) > 1 and folder == top:
            raise ValueError(
                f'labels="folder" needs a folder for each class, and {file} lies beside those; '
                "leave it out with pf.read(..., exclude=), or give a function as labels"
            )
        if len(levels := folder.relative_to(top).parts) > 1:
            raise ValueError(
                f'labels="folder" cannot tell whether the class of {file} is {levels[0]!r} or '
                f"{levels[-1]!r}; give labels=lambda s: s.file.parts[{len(top.parts)}] for the "
                "first, or labels=lambda s: s.file.parent.name for the second"
            )
    return [signal.file.parent.name for signal in signals]


def column_labels(signals: Sequence[Signal], name: str) -> list[str]:
    """The only column if `name` is empty."""
    labels = []
    for signal in signals:
        names, own = signal._signals.label_names, signal.labels
        if not own:
            raise ValueError(
                f'labels="column" needs a column of labels, and {signal.name} has none; pf.read '
                "takes a table as labels=, or label_columns"
            )
        if name not in names if name else len(own) > 1:
            choices = ", ".join(repr(f"column:{each}") for each in names[:20])
            raise ValueError(f"labels must name one of the columns; allowed: {choices}")
        labels.append(own[names.index(name) if name else 0])
    # NumPy and MATLAB write a missing number in this way.
    return ["" if label.lower() == "nan" else label for label in labels]


def given_labels(labels: Any, signals: Any) -> Any:
    """Applies a rule or a function to the signals."""
    rule, _, name = labels.partition(":") if isinstance(labels, str) else ("", "", "")
    if not callable(labels) and labels != "folder" and rule != "column":
        raise ValueError(
            f"labels is {labels!r}; allowed: folder, column, event, a function or a list. For a "
            'table of file names, give pf.batches(pf.read(..., labels=TABLE), ..., labels="column")'
        )
    if not all(isinstance(signal, Signal) for signal in signals):
        raise TypeError("these signals are not from files, so give a list of labels")
    if callable(labels):
        return list(map(labels, signals))
    return folder_labels(signals) if rule == "folder" else column_labels(signals, name)


def label_array(labels: Any) -> NDArray[Any]:
    """An array of numbers if all labels are numbers, and else of the objects as they were given."""
    try:
        array = as_array(labels)
    except ValueError as error:
        raise ValueError(f"the labels do not form one array: {error}") from None
    library, gpu = place_of(array)
    if gpu is not None:
        raise ValueError("the labels must be on the host")
    values = library.to_numpy(array)
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind not in "OSTU":
        raise TypeError(f"labels must be strings or real numbers, and these are of {values.dtype}")
    # NumPy has made strings of the numbers in a list that has both.
    values = np.array(labels if isinstance(labels, list | tuple) else values, object)
    are_numbers = all(isinstance(each, int | float | np.number) for each in values.flat)
    return np.array(values.tolist()) if are_numbers else values


def text_of(label: object) -> str:
    """Empty for a missing label."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, numbers.Real | np.bool_):
        return "" if label != label else str(label)
    # The second is pandas' missing value.
    if label is None or type(label).__name__ == "NAType":
        return ""
    raise TypeError(
        f"a label or a class must be a string or a number, and {label!r:.80} is a "
        f"{type(label).__name__}; give labels=range(count), and look up your own by that"
    )


def key_of(text: str) -> ClassKey:
    return (False, Decimal(text)) if DECIMAL.fullmatch(text) else (True, text)


def number_labels(
    values: NDArray[Any], classes: Sequence[Any] | None, describe: Callable[[int], str]
) -> tuple[NDArray[np.int64], list[str]]:
    """The position of each label among the classes, and those."""
    texts = [text_of(label) for label in values.flat]
    keys = {text: key_of(text) for text in dict.fromkeys(texts)}
    if classes is None:
        # The shortest spelling of a number names its class.
        spellings = sorted(keys, key=lambda text: (len(text), text), reverse=True)
        names = [name for _, name in sorted({keys[text]: text for text in spellings}.items())]
    else:
        names = [text_of(name) for name in classes]
    positions = {key_of(name): position for position, name in enumerate(names)}
    if len(positions) < len(names):
        twice = next(name for at, name in enumerate(names) if positions[key_of(name)] != at)
        raise ValueError(f"classes has {twice!r} twice")
    for text, key in keys.items():
        if not text.strip() or key not in positions:
            owner = describe(texts.index(text) // (values.size // len(values)))
            raise ValueError(
                f"{owner} has the label {text!r}, which is not in classes"
                if text.strip()
                else f"{owner} has an empty label; leave it out, or give labels= that fill it in"
            )
    found = np.array([positions[keys[text]] for text in texts], np.int64)
    return found.reshape(values.shape), names


def labels_and_classes(
    labels: Any, classes: Any, signals: Any, choices: list[tuple[str, int]]
) -> tuple[NDArray[Any] | None, list[str] | None]:
    """The labels, and the classes if they number some. `choices` counts what they may be of."""
    if labels is None:
        if classes is not None:
            raise TypeError("classes needs labels")
        return None, None
    if isinstance(classes, str | set | frozenset):
        raise TypeError(f"classes must be a list, and this is a {type(classes).__name__}")
    values = label_array(labels)
    owner = next((what for what, count in choices if values.shape[:1] == (count,)), None)
    if owner is None:
        counts = " and ".join(f"{count} {what}" for what, count in choices)
        raise ValueError(f"there are {counts}, but the labels have the shape {values.shape}")

    def describe(number: int) -> str:
        is_signal = owner in ("signals", "recordings") and len(signals) == len(values)
        signal = signals[number] if is_signal else None
        return signal._place() if isinstance(signal, Signal) else f"{owner[:-1]} {number}"

    is_one_missing = values.ndim == 1 and values.dtype.kind == "f" and np.isnan(values).any()
    if classes is None and values.dtype != object and not is_one_missing:
        return values, None
    return number_labels(values, classes, describe)
