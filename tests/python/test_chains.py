import copy
import inspect
import pickle
import runpy
import subprocess
import warnings

import numpy as np
import planeflow as pf
from common import COMMAND, ROOT, Case, distances, needs, noise

CHAINS = [
    pf.Standardize() | pf.Cwt(pf.geometric(20, 400, 12), sample_rate=1000) | pf.Resize(8, 20),
    pf.Scalogram("2:16:5", wavelet="morl", coefficients="complex"),
    pf.Spectrogram(64, hop=16, mels=8, sample_rate=1000) | pf.Decibels(None) | pf.Rescale(2, -1),
    pf.FixLength(100) | pf.Gaf(16, method="difference") | pf.Range(-1, 1) | pf.Colormap("magma"),
    (pf.Resample(500) | pf.Window("0.1s", 20) | pf.Recurrence(2)).with_sample_rate(1000),
    pf.Synchrosqueeze("50:400:6", sample_rate=1000) | pf.Mfcc(5),
    pf.Welch(64, average=200, sample_rate=1000) | pf.Bands("octave") | pf.Gain([1, 9], [20, 400]),
    pf.Spectrogram(32, hop=8) | pf.Average(100) | pf.Decibels() | pf.Gain(-3),
    pf.Preemphasis(0.9) | pf.FixLength(900, repeat=True) | pf.Spectrogram(32, hop=8) | pf.Log(0.1),
    pf.Cwt([100, 200], sample_rate=1000) | pf.FixColumns(500) | pf.Normalize("rows", ddof=1),
    pf.Wigner(16, lag_window=9),
    pf.Ambiguity(16, max_delay=5),
    pf.Mtf(8, bins=4, strategy="uniform"),
    pf.Gaf(8, sample_range=(0, 1)),
    (pf.Notch(50) | pf.Highpass(20) | pf.Lowpass(300, 2) | pf.Fir([1, -0.9])).with_sample_rate(
        1000
    ),
    pf.Reference("median")
    | pf.Spectrogram("32ms", hop=9, coefficients="complex", sample_rate=1000),
]


class Chains(Case):
    def test_the_classes_are_what_the_declarations_give(self):
        writer = runpy.run_path(str(ROOT / "scripts/write_python_links.py"))
        self.assertEqual(writer["TARGET"].read_text(), writer["source"](), writer["__doc__"])
        self.assertEqual(inspect.signature(pf.Spectrogram).parameters["hop"].default, 512)
        self.assertIn("hop: From one frame to the next", pf.Spectrogram.__doc__)

    def test_a_recipe_gives_the_planes_of_the_command(self):
        links = {type(link).__name__ for chain in CHAINS for link in chain.links}
        self.assertEqual(links, {each.__name__ for each in pf.Link.__subclasses__()})
        folder = self.folder()
        signals = (noise(3, 400) * 1000).astype(np.int16)
        np.save(folder / "in.npy", signals)
        for chain in CHAINS:
            with self.subTest(chain):
                chain.save(folder / "recipe.toml")
                words = "run --recipe recipe.toml in.npy -o out.npy --sample-rate 1000 --force"
                subprocess.run(
                    [COMMAND, *words.split()], cwd=folder, check=True, stdout=-3, stderr=-3
                )
                planes = pf.Chain.load(folder / "recipe.toml")(signals, sample_rate=1000)
                stored = np.load(folder / "out.npy")
                self.assert_close(
                    planes.view(np.float32).reshape(stored.shape)
                    if np.iscomplexobj(planes)
                    else planes.reshape(-1, *chain.shape(400)),
                    stored,
                )
                self.assert_close(chain(signals), planes)

    def test_a_spectrogram_is_that_of_numpy(self):
        signal = noise(256)
        frames = np.lib.stride_tricks.sliding_window_view(signal, 32)[::8]
        expected = np.abs(np.fft.rfft(frames * np.hanning(33)[:-1])).T
        self.assert_close(
            pf.Spectrogram(32, hop=8, power=1, framing="uncentered")(signal), expected
        )

    def test_pickle_and_copy_keep_any_chain(self):
        whisper = pf.Spectrogram.preset("whisper")
        for chain in [*CHAINS, whisper, whisper.with_sample_rate(8000), pf.Chain(), pf.Decibels()]:
            with self.subTest(chain):
                for twin in (pickle.loads(pickle.dumps(chain)), copy.deepcopy(chain)):
                    self.assertEqual(
                        (twin, type(twin), hash(twin)), (chain, type(chain), hash(chain))
                    )
        self.assertNotEqual(whisper, whisper.with_sample_rate(8000))
        self.assertEqual(pf.Chain.from_recipe(whisper.recipe()), whisper)

    def test_the_repr_is_the_code(self):
        self.assertEqual(
            repr(pf.Gaf(8) | pf.Decibels(None)),
            "Gaf(size=8) | Decibels(reference=None, range=80.0)",
        )
        for chain in CHAINS[1:]:
            self.assertEqual(eval(repr(chain), vars(pf)), chain)

    def test_axes_are_in_hz_and_seconds(self):
        rows, columns = pf.Spectrogram(8, hop=4, sample_rate=80).axes(16)
        self.assertEqual((rows.unit, columns.name, columns.unit), ("Hz", "time", "s"))
        self.assert_close(rows.positions, [0, 10, 20, 30, 40])
        self.assert_close(columns.positions, np.arange(5) / 20)

    def test_numbers_may_be_numpys(self):
        self.assertEqual(pf.Scalogram(np.arange(1, 4)), pf.Scalogram(range(1, 4)))
        self.assertEqual(pf.Scalogram((1, 2, 3)).parameters["scales"], [1, 2, 3])
        self.assertEqual(pf.Range(np.float32(-0.5), np.int64(2)), pf.Range(-0.5, 2))

    def test_errors_are_pythons_own(self):
        whisper = pf.Spectrogram.preset("whisper")
        for kind, words, call in (
            (TypeError, "hopp", lambda: pf.Spectrogram(hopp=3)),
            (TypeError, "scales", lambda: pf.Scalogram()),
            (TypeError, "scales", lambda: pf.Scalogram([[1, 2]])),
            (TypeError, "unsupported", lambda: pf.Gaf() | 3),
            (ValueError, "hop is 0", lambda: pf.Spectrogram(hop=0)),
            (ValueError, "-1", lambda: pf.Spectrogram(hop=-1)),
            (ValueError, "2.5s", lambda: pf.Window(2.0)),
            (ValueError, "morse or morlet", lambda: pf.Cwt(wavelet="mexh")),
            (ValueError, "whisper", lambda: pf.Spectrogram.preset("wisper")),
            (ValueError, "cannot follow", lambda: pf.Decibels() | pf.Gaf()),
            (ValueError, "no transform", lambda: pf.Decibels()(noise(8))),
            (ValueError, "sample_rate=", lambda: whisper(noise(8))),
            (ValueError, "1000 Hz", lambda: CHAINS[0](noise(400), sample_rate=8000)),
            (FileNotFoundError, "none.toml", lambda: pf.Chain.load("none.toml")),
            (OSError, "none", lambda: pf.Gaf().save(self.folder() / "none/a.toml")),
            (MemoryError, "", lambda: pf.Recurrence()(np.broadcast_to(1.0, 1 << 26))),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call()

    def test_a_bad_sample_names_its_signal(self):
        signals = noise(4, 16)
        signals[2, 5] = np.nan
        with self.assertRaisesRegex(ValueError, "signal 2: .*NaN") as caught:
            pf.Gaf()(signals)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).signal, 2)

    def test_a_long_clip_is_cut_or_windowed_as_the_presets_message_says(self):
        whisper, clip = pf.Spectrogram.preset("whisper"), noise(490_000)
        advice = r'FixLength\("30s"\) .* Window\("30s", pad_last=True\)'
        with self.assertRaisesRegex(ValueError, advice):
            whisper(clip, sample_rate=16000)
        parts = whisper([clip[:480_000], clip[480_000:]], sample_rate=16000, stack=True)
        self.assert_close((pf.FixLength("30s") | whisper)(clip, sample_rate=16000), parts[0])
        windows = pf.Window("30s", pad_last=True) | whisper
        self.assert_close(windows(clip, sample_rate=16000), parts)

    def test_an_offset_is_removed_or_the_step_for_it_is_named(self):
        small = noise(64).astype(float)
        self.assert_close(pf.Gaf()(1e9 + small), pf.Gaf()(small), 1e-3)
        with self.assertRaisesRegex(pf.SignalError, r"Standardize\(\) removes the offset"):
            pf.Spectrogram(16)(1e9 + small)

    def test_a_pickle_without_the_later_parameters_keeps_its_defaults(self):
        links = [("spectrogram", {"power": 1}), ("db", {"floor": None})]
        expected = pf.Spectrogram(power=1, sample_rate=80) | pf.Decibels(floor=1e-5)
        self.assertEqual(pf._chain.restore(links, 80), expected)
        self.assertEqual(pf._chain.restore([("mtf", {})], None), pf.Mtf(tolerance=1e-8))

    def test_warnings_point_at_the_caller(self):
        crowded = pf.Spectrogram(16, mels=40, sample_rate=8000)
        with self.assertWarnsRegex(pf.PlaneWarning, "n_fft=") as caught:
            crowded(noise(64))
        self.assertEqual(caught.filename, __file__)
        self.assertEqual(crowded.warnings(64), [str(caught.warning)])
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.assert_close(pf.Recurrence()(noise(8)), distances(noise(8)))


@needs("matplotlib")
class Show(Case):
    def setUp(self):
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        self.addCleanup(pyplot.close, "all")

    def test_it_draws_the_plane_with_its_axes(self):
        chain = pf.Spectrogram(8, hop=4, sample_rate=80)
        plane = chain(noise(16))
        panel = pf.show(plane, chain, 16).axes[0]
        self.assertEqual((panel.get_xlabel(), panel.get_ylabel()), ("time (s)", "frequency (Hz)"))
        self.assertEqual(
            [tick.get_text() for tick in panel.get_yticklabels()][::2], ["0", "20", "40"]
        )
        self.assertEqual(panel.images[0].origin, "lower")
        self.assert_close(panel.images[0].get_array(), plane)
        with self.assertRaisesRegex(ValueError, "for this length"):
            pf.show(plane, chain, 32)

    def test_it_draws_the_first_of_many_and_any_channels(self):
        self.assertEqual(len(pf.show(CHAINS[3](noise(5, 4, 400)), CHAINS[3], 400).axes), 16)
        planes = CHAINS[1](noise(400))
        drawn = pf.show([planes], CHAINS[1], 400).axes[0].images[0].get_array()
        self.assert_close(drawn, np.abs(planes))
        pairs = CHAINS[1](noise(400), dtype="float32")
        self.assert_close(pf.show(pairs, CHAINS[1], 400).axes[0].images[0].get_array(), drawn)
