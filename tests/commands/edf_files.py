"""Writes EDF and BDF files."""

import numpy as np


def physical(stored, bits=16):
    return (stored.ravel() + 2 ** (bits - 1)) / (2**bits - 1) * 500 - 200


def edf(channels, seconds=1, notes=None, kind="EDF+C", bits=16, records=None):
    """Each channel has a row for each record. `notes` has the annotations' text for each."""
    width, top = bits // 8, 2 ** (bits - 1)
    blocks = {
        name: rows.astype("<i4")[..., None].view("u1")[..., :width].reshape(len(rows), -1)
        for name, rows in channels.items()
    }
    if notes:
        text = b"".join(note.encode(errors="surrogateescape").ljust(120, b"\0") for note in notes)
        blocks["EDF Annotations"] = np.frombuffer(text, "u1").reshape(-1, 120)
    data, count = np.hstack(list(blocks.values())), len(blocks)
    fields = [("X X X X", 80), ("Startdate X X X X", 80), ("01.01.20", 8), ("00.00.00", 8)]
    fields += [(256 * (count + 1), 8), (kind if notes else "", 44), (records or len(data), 8)]
    fields += [(seconds, 8), (count, 4), *((name, 16) for name in blocks)]
    for field in [("", 80), ("", 8), (-200, 8), (300, 8), (-top, 8), (top - 1, 8), ("", 80)]:
        fields += [field] * count
    fields += [(block.shape[1] // width, 8) for block in blocks.values()] + [("", 32 * count)]
    header = "".join(str(value).ljust(size) for value, size in fields).encode()
    return (b"\xffBIOSEMI" if bits == 24 else b"0       ") + header + data.tobytes()
