"""Trains a small network to tell sounds apart by their wavelet images, on a GPU if there is one.

Usage: train_classifier.py [FOLDER]

FOLDER has a folder of audio files for each class. Without it, the sounds are made up: tones that
fall, stay or rise. Each epoch takes another random part of each sound.
"""

import sys
from typing import Any

import numpy as np
import planeflow as pf
import torch

RATE, CROP, EPOCHS = 8000, "0.25s", 5
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHAIN = (
    pf.Resample(RATE) | pf.Standardize() | pf.Cwt(pf.geometric(100, 3000, 32)) | pf.Resize(32, 32)
)


def made_up(count: int, seed: int) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    slopes = random.integers(-1, 2, count)
    octaves = slopes[:, None] * np.linspace(-1.25, 1.25, 2500)
    hz = random.uniform(400, 1000, (count, 1)) * 2**octaves
    signals = np.sin(2 * np.pi * hz.cumsum(1) / RATE) + random.normal(0, 0.5, hz.shape)
    labels = np.array(["falls", "stays", "rises"])[slopes + 1]
    return {"signals": signals, "labels": labels, "sample_rate": RATE}


def from_files(folder: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Every fifth file is kept for the test."""
    signals = pf.read(folder, mono=True)
    training = [signal for number, signal in enumerate(signals) if number % 5]
    return {"signals": training, "labels": "folder"}, {"signals": signals[::5], "labels": "folder"}


def main() -> None:
    data = from_files(sys.argv[1]) if sys.argv[1:] else (made_up(384, 0), made_up(96, 1))
    options: dict[str, Any] = {"size": 32, "like": "torch", "device": DEVICE}
    training = pf.batches(chain=CHAIN, crop=CROP, shuffle=True, **options, **data[0])
    test = pf.batches(
        chain=pf.FixLength(CROP) | CHAIN, classes=training.classes, **options, **data[1]
    )
    assert training.classes is not None

    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(1, 16, 7, stride=2),
        nn.ReLU(),
        nn.AdaptiveMaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64, len(training.classes)),
    ).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in range(EPOCHS):
        for planes, labels in training:
            loss = nn.functional.cross_entropy(model(planes[:, None]), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")
    with torch.no_grad():
        hits = torch.cat([model(planes[:, None]).argmax(1) == labels for planes, labels in test])
    print(f"accuracy on {len(hits)} other sounds: {hits.float().mean():.2f}")


if __name__ == "__main__":
    main()
