"""The command lines whose recipes, planes, outputs and unfinished runs commit 85030bd stored."""

from released import INPUTS

STORED = INPUTS.parent / "85030bd"
FRAMES = "--n-fft 16 --hop 8"

# A name, then the inputs, and the transform with its steps.
CASES = {
    "scalogram": ("rows.npy", "scalogram --scales 2,4.5,8 --coefficients complex"),
    "scalogram-false-bands": ("rows.npy", "scalogram --scales 2:1024:4"),
    "cwt": ("clips", "cwt --frequencies 500:3000:4 --wavelet morlet --db --db-reference max"),
    "cwt-default-rows": ("long.wav", "cwt --length 200 --resize 8x8"),
    "cwt-image": ("rows.npy", "cwt --frequencies 0.1,0.3 --db --range -60:0 --colormap magma"),
    "spectrogram": ("clips", f"spectrogram {FRAMES} --mels 3 --db --rescale 0.1:2"),
    "spectrogram-small-units": ("small.npy", f"spectrogram {FRAMES} --db"),
    "spectrogram-no-range": ("small.npy", f"spectrogram {FRAMES} --power 1 --db --db-range none"),
    "mfcc-small-units": ("small.npy --sample-rate 100", f"spectrogram {FRAMES} --mels 4 --mfcc 3"),
    "resampled": ("clips", f"spectrogram {FRAMES} --resample 6000 --standardize"),
    "padded": (
        "solo.wav",
        "gaf --window 16 --step 8 --pad-last --length 35 --standardize --size 4",
    ),
    "padded-frames": ("rows.npy", f"spectrogram {FRAMES} --window 20 --pad-last --standardize"),
    "gaf": ("rows.npy", "gaf --size 6 --method difference --sample-range 0:1"),
    "mtf": ("rows.npy", "mtf --size 6 --bins 4"),
    "mtf-small-units": ("tiny.npy", "mtf --size 6 --bins 4"),
    "recurrence": ("rows.npy", "recurrence --dimension 3 --delay 8 --percentage 30"),
    "synchrosqueeze": ("rows.npy", "synchrosqueeze --frequencies 0.1:0.4:5"),
    "wigner": ("rows.npy", "wigner --length 8"),
    "ambiguity": ("rows.npy", "ambiguity --length 8"),
    "whisper": ("solo.wav", "spectrogram --preset whisper"),
    "whisper-cut": ("long.wav", "spectrogram --preset whisper --resize 8x30"),
    "whisper-v3": ("solo.wav", "spectrogram --preset whisper-v3"),
    "torchaudio": ("long.wav", "spectrogram --preset torchaudio --length 400"),
    "kaldi": ("solo.wav", "spectrogram --preset kaldi --length 800"),
    "kaldi-integers": ("counts.npy --sample-rate 800", "spectrogram --preset kaldi"),
}

# The case, and where its killed run was to go. Each has five planes.
UNFINISHED = [
    ("cwt", "out.npy"),
    ("scalogram-false-bands", "out.npy"),
    ("spectrogram-small-units", "out.npy"),
    ("mtf-small-units", "out.npy"),
    ("kaldi-integers", "out.npy"),
    ("resampled", "out.npy"),
    ("spectrogram", "out.h5"),
    ("mfcc-small-units", "out.h5"),
    ("cwt-image", "out/ --format png"),
    ("spectrogram-small-units", "out/ --format png"),
]

HDF5_OUTPUT = "recurrence table.csv --skip-columns 1 --trim-nan --length 10 --sample-rate 50"


def command_line(case):
    inputs, chain = CASES[case]
    transform, _, flags = chain.partition(" ")
    return f"{transform} {inputs} {flags}"
