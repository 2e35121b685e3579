"""Times the Python package against its rivals, from the second call onward.

The first two cases run anywhere. The others need a GPU and PyTorch, and some of them CuPy,
Transformers or torchvision.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import planeflow as pf

WHISPER = pf.Spectrogram.preset("whisper").with_sample_rate(16000)
CLIP = 480_000


def noise(count: float, length: int) -> Any:
    return np.random.default_rng(0).random((max(int(count), 1), length), np.float32) - 0.5


def seconds(*contenders: Callable[[], object], runs: int = 5) -> list[float]:
    """The median of each. They take turns, after two runs that make plans and pin memory."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(runs + 2):
        for own, contender in zip(times, contenders, strict=True):
            began = time.perf_counter()
            contender()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[2:]) for own in times]


def compare(ours: Callable[[], Any], theirs: Callable[[], Any], runs: int = 5) -> str:
    first, second = ours()[-1], theirs()[-1]
    if not abs(first - second).max() <= 1e-3 * abs(second).max():
        sys.exit("the results differ")
    own, other = seconds(ours, theirs, runs=runs)
    return f"{own * 1e3:.3f} ms against {other * 1e3:.3f} ms: {other / own:.2f} times"


def import_time(share: float) -> str:
    program = (
        "import numpy, time; began = time.perf_counter(); import planeflow; "
        "print(time.perf_counter() - began)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(9)]
    return f"{statistics.median(times) * 1e3:.0f} ms beyond NumPy"


def overhead(share: float) -> str:
    """What a call takes beside the engine's own job. `planeflow-bench calls` times it from C++."""
    results, pipeline = [], pf.Pipeline(pf.Config(backend=pf.Pipeline().backend))
    for chain, signals in ((pf.Gaf(), noise(1, 32)), (WHISPER, noise(1, CLIP))):
        whole, beside = [], []
        for _ in range(max(int(500 * share), 20)):
            began = time.perf_counter()
            chain(signals, pipeline=pipeline)
            whole.append(time.perf_counter() - began)
            beside.append(whole[-1] - pf.last_report().wall_seconds)
        medians = [f"{statistics.median(times) * 1e6:.0f} us" for times in (beside, whole)]
        results.append(f"{' of '.join(medians)} for {signals.size} samples")
    return f"{', and '.join(results)}, on the back end {pf.last_report().backend}"


def main_job(share: float) -> str:
    import torch

    chain, signals = pf.Scalogram("2:2048:206", precision=12), noise(200 * share, 65536)
    source = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    pinned = torch.empty(1 << 30, dtype=torch.uint8, pin_memory=True)
    own, copy = seconds(lambda: chain(signals), lambda: pinned.copy_(source))
    rate, link = 206 * signals.nbytes / own, len(source) / copy
    return f"{rate / 1e9:.1f} GB/s of {link / 1e9:.1f} GB/s: {rate / link:.2f} of the link"


def whisper_clips(share: float) -> str:
    import torch
    import transformers

    clips, extractor = noise(1000 * share, CLIP), transformers.WhisperFeatureExtractor()

    def theirs() -> Any:
        options = {"sampling_rate": 16000, "device": "cuda", "return_tensors": "pt"}
        features = extractor(clips, **options).input_features.cuda()
        torch.cuda.synchronize()
        return features

    return compare(lambda: WHISPER(clips, like="torch", device="cuda"), theirs)


def whisper_by_hand() -> Callable[[Any], Any]:
    """For tensors of clips at 16 kHz."""
    import torch

    window = torch.hann_window(400, device="cuda")
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / per_mel, 82)
    hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
    bins = np.fft.rfftfreq(400, 1 / 16000)
    triangles = [np.interp(bins, hz[i : i + 3], [0, 2 / (hz[i + 2] - hz[i]), 0]) for i in range(80)]
    bands = torch.from_numpy(np.array(triangles, np.float32)).cuda()

    def features(x: Any) -> Any:
        spectra = torch.stft(x, 400, 160, window=window, return_complex=True)[..., :-1]
        logs = (bands @ spectra.abs().square_()).clamp_min_(1e-10).log10_()
        return logs.clamp_min_(logs.amax((1, 2), keepdim=True) - 8).add_(4).div_(4)

    return features


def whisper_clip(share: float) -> str:
    import torch

    clip, features = noise(1, CLIP), whisper_by_hand()

    def theirs() -> Any:
        return features(torch.from_numpy(clip).cuda()).cpu().numpy()

    return compare(lambda: WHISPER(clip), theirs, runs=200)


def map_of_cupy(share: float) -> str:
    import cupy

    signals = noise(8e9 * share / (4 * 4096), 4096)
    outs = np.empty((2, len(signals), 2049), np.complex64)

    def loop(rows: int) -> Any:
        for first in range(0, len(signals), rows):
            chunk = cupy.asarray(signals[first : first + rows])
            cupy.fft.rfft(chunk).get(out=outs[1, first : first + rows])
        return outs[1]

    loops = [partial(loop, rows) for rows in (256, 2048, 16384)]
    best = loops[int(np.argmin(seconds(*loops, runs=1)))]
    return compare(lambda: pf.map(cupy.fft.rfft, signals, out=outs[0]), best)


def training(share: float) -> str:
    import torch
    import torchvision

    chain = pf.Cwt("20:6000:224", sample_rate=12000) | pf.Decibels() | pf.Resize(224, 224)
    signals = noise(128 * 50 * share, 4096)
    labels = np.arange(len(signals)) % 10
    fed = pf.batches(signals, chain, 128, labels=labels, shuffle=True, like="torch", device="cuda")
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet18(num_classes=10).cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)

    def epoch(batches: Iterable[pf.Batch]) -> None:
        for planes, classes in batches:
            with torch.autocast("cuda", torch.bfloat16):
                scores = model(planes[:, None].expand(-1, 3, -1, -1))
                loss = torch.nn.functional.cross_entropy(scores, classes)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()

    own, ready = seconds(partial(epoch, fed), partial(epoch, list(fed)))
    return f"{len(signals) / own:.0f} images a second: {ready / own:.2f} of the rate from the GPU"


CASES = {
    "import": import_time,
    "overhead": overhead,
    "main": main_job,
    "whisper-clips": whisper_clips,
    "whisper-clip": whisper_clip,
    "map": map_of_cupy,
    "training": training,
}


def main(description: str | None, cases: Mapping[str, Callable[[float], str]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="+", choices=cases)
    parser.add_argument("--share", type=float, default=1, help="of each case's data, for a trial")
    arguments = parser.parse_args()
    for name in arguments.cases:
        print(f"{name}: {cases[name](arguments.share)}", flush=True)


if __name__ == "__main__":
    main(__doc__, CASES)
