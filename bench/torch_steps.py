"""Times planeflow inside a PyTorch step against torchaudio. It needs a GPU, and soundfile."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import planeflow as pf
import soundfile
import torch
import torchaudio
from input_files import POOL, voice
from python_package import main, seconds
from signal_steps import on_gpu, require_close
from torch import nn

RATE, HOP, BATCH = 16000, 160, 64
#: torchaudio's own default has no range, which would be that of the whole batch.
LOG_MEL = pf.Spectrogram(400, hop=HOP, mels=80, edge="reflect") | pf.Decibels(
    floor=1e-10, range=None
)
FRONT = LOG_MEL.torch(sample_rate=RATE)


def their_front() -> Any:
    mels = torchaudio.transforms.MelSpectrogram(
        RATE, 400, hop_length=HOP, n_mels=80, norm="slaney", mel_scale="slaney"
    )
    return nn.Sequential(mels, torchaudio.transforms.AmplitudeToDB()).cuda()


def clips(*shape: int) -> Any:
    return torch.rand(shape, device="cuda") - 0.5


def repeated(call: Callable[[], object], count: int) -> Callable[[], None]:
    def loop() -> None:
        for _ in range(count):
            call()

    return on_gpu(loop)


def lead_in_a_loop(ours: Callable[[], object], theirs: Callable[[], object], share: float) -> str:
    count = max(int(300 * share), 10)
    own, other = seconds(repeated(ours, count), repeated(theirs, count))
    return (
        f"{own / count * 1e6:.1f} us against {other / count * 1e6:.1f} us: {other / own:.2f} times"
    )


def against_torchaudio(
    shapes: Iterable[tuple[int, int]], form: Callable[[Any, Any], Any], share: float
) -> str:
    """`form(module, signals)` gives what is timed."""
    theirs, results = their_front(), []
    for shape in shapes:
        x = clips(*shape)
        require_close(FRONT(x), theirs(x), 1e-3)
        lead = lead_in_a_loop(form(FRONT, x), form(theirs, x), share)
        results.append(f"\n  {shape[0]} x {shape[1]}: {lead}")
    return "".join(results)


def replay(module: Any, signals: Any) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        module(signals)
    return graph.replay


def behind_a_kernel(share: float) -> str:
    x, times = clips(32, RATE), []
    cycles = 200_000_000
    [taken] = seconds(on_gpu(partial(torch.cuda._sleep, cycles)), runs=1)
    FRONT(x)
    for _ in range(9):
        torch.cuda._sleep(int(cycles * 0.1 / taken))
        for _ in range(5):
            began = time.perf_counter()
            FRONT(x)
            times.append(time.perf_counter() - began)
        torch.cuda.synchronize()
    first, usual = (statistics.median(some) * 1e3 for some in (times[::5], times))
    return (
        f"a call returns after {usual:.3f} ms, and the first after a long wait after {first:.3f} ms"
    )


def training_step() -> Callable[[Any], None]:
    """Of about 10 ms on an H100, for a batch of planes of 4 s."""
    width = 1024
    layers = [nn.Conv1d(80, width, 3)]
    for _ in range(7):
        layers += [nn.GELU(), nn.Conv1d(width, width, 3)]
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 1e-9)

    def step(planes: Any) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(planes).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


@contextmanager
def clip_files(count: int, rate: int, suffix: str) -> Iterator[list[Path]]:
    """Of 2 to 4 s."""
    samples = voice(8 * rate)
    lengths = np.random.default_rng(0).integers(2 * rate, 4 * rate, count)
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:05}{suffix}") for number in range(count)]
        parts = [samples[length % rate :][:length] for length in lengths]
        list(POOL.map(partial(soundfile.write, samplerate=rate), files, parts))
        yield files


def step(share: float) -> str:
    train, count = training_step(), max(int(40 * share), 4)
    with clip_files(count * BATCH, RATE, ".wav") as files:
        fed = pf.batches(files, LOG_MEL, BATCH, pad=True, shuffle=True, like="torch", device="cuda")
        ready = [each.planes for each in fed]
        signals = [clips(BATCH, (planes.shape[-1] - 1) * HOP) for planes in ready]

        def epoch(planes: Callable[[], Iterable[Any]]) -> Callable[[], None]:
            return on_gpu(lambda: list(map(train, planes())))

        def first_epoch() -> Iterator[Any]:
            fed.epoch = 0
            return (each.planes for each in fed)

        alone, in_step, by_loader = seconds(
            epoch(lambda: ready), epoch(lambda: map(FRONT, signals)), epoch(first_epoch), runs=3
        )
    return (
        f"{alone / count * 1e3:.1f} ms with its planes ready; {alone / in_step:.3f} of that rate "
        f"with the front end, and {alone / by_loader:.3f} fed by pf.batches"
    )


def read_clip(file: Path) -> Any:
    """As int16, which halves what the workers pass on."""
    return torch.from_numpy(soundfile.read(file, dtype="int16")[0])


def padded_clips(files: list[Path]) -> Any:
    parts = list(map(read_clip, files))
    return nn.utils.rnn.pad_sequence(parts, True), torch.tensor(list(map(len, parts)))


def loaders(rate: int, suffix: str, share: float) -> str:
    """The rival has torchaudio's default resampler, which is quicker and coarser than ours."""
    front, resample = their_front(), torchaudio.transforms.Resample(rate, RATE).cuda()
    with clip_files(max(int(128 * share), 2) * BATCH, rate, suffix) as files:
        options: dict[str, Any] = {"shuffle": True, "like": "torch", "device": "cuda"}
        ours = pf.batches(files, pf.Resample(RATE) | LOG_MEL, BATCH, pad=True, **options)
        theirs = torch.utils.data.DataLoader(
            files,
            BATCH,
            True,
            num_workers=16,
            collate_fn=padded_clips,
            pin_memory=True,
            persistent_workers=True,
        )

        def our_epoch() -> None:
            for _ in ours:
                pass

        def their_epoch() -> None:
            for pcm, lengths in theirs:
                lengths.cuda(non_blocking=True)
                front(resample(pcm.cuda(non_blocking=True) / 32768))

        own, other = seconds(on_gpu(our_epoch), on_gpu(their_epoch), runs=3)
    return (
        f"{len(files) / own:.0f} clips a second against {len(files) / other:.0f}: "
        f"{other / own:.2f} times"
    )


def unequal(share: float) -> str:
    """Each call has other lengths than the one before, as in training."""
    front, chain = their_front(), FRONT.chain
    lengths = np.random.default_rng(0).integers(2 * RATE, 4 * RATE, (8, 32)).tolist()
    lists = [list(map(clips, each)) for each in lengths]
    turns = itertools.cycle(lists)

    def theirs(parts: list[Any]) -> Any:
        columns = torch.tensor([len(part) // HOP + 1 for part in parts]).cuda(non_blocking=True)
        return front(nn.utils.rnn.pad_sequence(parts, True)), columns

    whole = slice(2 * RATE // HOP - 2)
    require_close(chain(lists[0], pad=True)[0][..., whole], theirs(lists[0])[0][..., whole], 1e-3)
    return lead_in_a_loop(lambda: chain(next(turns), pad=True), lambda: theirs(next(turns)), share)


SHAPES = [(1, RATE), (32, RATE)]
CASES: dict[str, Callable[[float], str]] = {
    "loop": partial(against_torchaudio, SHAPES, partial),
    "graph": partial(against_torchaudio, [*SHAPES, (32, 10 * RATE)], replay),
    "behind": behind_a_kernel,
    "step": step,
    "wav": partial(loaders, 44100, ".wav"),
    "flac": partial(loaders, RATE, ".flac"),
    "unequal": unequal,
}

if __name__ == "__main__":
    main(__doc__, CASES)
