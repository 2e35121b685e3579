import io
import struct
from pathlib import Path

import numpy as np
from common import CommandTest, distances, faulty, noise


def crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << (bits - 8)
        for _ in range(8):
            value = (value << 1) ^ (polynomial | 1 << bits if value >> (bits - 1) else 0)
    return value.to_bytes(bits // 8, "big")


def flac(samples):
    """16-bit mono at 8 kHz, in uncompressed frames of 192 samples."""
    info = 8000 << 44 | 15 << 36 | len(samples)
    data = b"fLaC\x80\x00\x00\x22" + struct.pack(">HH6xQ16x", 192, 192, info)
    for number, block in enumerate(samples.reshape(-1, 192)):
        frame = bytes([0xFF, 0xF8, 0x14, 0x08, number])
        frame += crc(frame, 0x07, 8) + b"\x02" + block.astype(">i2").tobytes()
        data += frame + crc(frame, 0x8005, 16)
    return data


class Arrays(CommandTest):
    def test_every_ordinary_array_gives_the_clean_files_planes(self):
        clean = np.round(noise(3, 30) * 100)
        for name, array in {
            "float64": clean.astype(np.float64),
            "big-endian": clean.astype(">f4"),
            "int16": clean.astype(np.int16),
            "a saved transpose": np.asfortranarray(clean),
        }.items():
            with self.subTest(name):
                np.save("in.npy", array)
                self.assert_same(self.planes("recurrence in.npy"), distances(clean))

    def test_labels_padding_and_length(self):
        rows = np.array([[7, 1, 2, np.nan, np.nan], [8, 3, 4, 5, 6]], order="F")
        np.save("in.npy", rows)
        self.refused("recurrence in.npy -o out.npy --skip-columns 1", "row 0", "--trim-nan")
        planes = self.planes(
            "recurrence in.npy --skip-columns 1 --trim-nan --length 3 --index i.csv"
        )
        self.assert_same(planes, distances([[1, 2, 0], [3, 4, 5]]))
        self.assertEqual(
            Path("i.csv").read_text().split()[1:], ["0,in.npy,0,2,7", "1,in.npy,1,4,8"]
        )

    def test_a_small_signal_on_a_large_offset_reaches_the_chain_unrounded(self):
        small = noise(50).astype(np.float64)
        np.save("in.npy", small + 1e9)
        np.savetxt("in.txt", small + 1e9)
        np.save("narrow.npy", small.astype(np.float32))
        planes = self.planes("recurrence in.npy in.txt narrow.npy --standardize")
        np.testing.assert_allclose(planes, distances([small / small.std()] * 3), atol=1e-5)
        np.testing.assert_allclose(self.planes("recurrence in.npy"), distances(small), atol=1e-5)

    def test_a_bad_array_is_refused_by_name(self):
        for array, cause in [
            (np.zeros((2, 3, 4, 5)), "shape (2, 3, 4, 5)"),
            (np.zeros((0, 3)), "empty"),
            (np.zeros(4, complex), "complex"),
            (np.array([1, 1e300]), "too large for float32"),
        ]:
            np.save("in.npy", array)
            self.refused("recurrence in.npy -o out.npy", "in.npy", cause)
        self.refused("gaf absent.npy -o out.npy", "absent.npy", "No such file")


class Audio(CommandTest):
    def test_channels_their_mean_and_flac(self):
        channels = self.write_wav("in.wav", noise(2, 384))
        self.assert_same(self.planes("recurrence in.wav"), distances(channels))
        self.assert_same(self.planes("recurrence in.wav --mono"), distances(channels.mean(axis=0)))
        self.write("in.flac", flac(channels[0] * 32768))
        self.assert_same(self.planes("recurrence in.flac"), distances(channels[0]))
        self.write("short.flac", flac(channels[0] * 32768)[:-200])
        self.refused("recurrence short.flac -o out.npy", "short.flac", "cut short")
        self.write("text.wav", "no audio")
        self.refused("recurrence text.wav -o out.npy", "text.wav", "as audio")

    def test_long_signals_are_decoded_in_parts_from_any_kind_of_file(self):
        channels = self.write_wav("in.wav", noise(2, 200_000))
        np.save("in.npy", channels)
        np.savetxt("in.txt", channels[1], fmt="%.9g")
        flags = "--mels 4 --sample-rate 8000 --pinned-budget 1MiB"
        expected = self.planes(f"spectrogram in.npy {flags}")
        self.assert_same(self.planes(f"spectrogram in.wav {flags}"), expected)
        np.testing.assert_allclose(self.planes(f"spectrogram in.txt {flags}"), expected[1:], 1e-5)

    def test_a_file_in_which_libsndfile_cannot_seek_is_decoded_from_its_start(self):
        # GSM 6.10 has 320 samples in 65 bytes, and any bytes decode.
        data = np.random.default_rng(0).bytes(65 * 1000)
        head = struct.pack("<4sIHHIIHHHH", b"fmt ", 20, 49, 1, 8000, 1625, 65, 0, 2, 320)
        head += struct.pack("<4sII4sI", b"fact", 4, 320_000, b"data", len(data))
        size = struct.pack("<I", 4 + len(head) + len(data))
        self.write("gsm.wav", b"RIFF" + size + b"WAVE" + head + data)
        self.write_wav("two.wav", noise(2, 200_000))
        for name, env in [("gsm.wav", None), ("two.wav", faulty(seek=1))]:
            with self.subTest(name):
                expected = self.planes(f"spectrogram {name} --mels 4")
                words = f"spectrogram {name} --mels 4 -o out.npy --force --pinned-budget 1MiB"
                self.call(f"{words} --chunk-size 100kB", env=env)
                np.testing.assert_allclose(np.load("out.npy"), expected, 1e-4)

    def test_the_rate_is_the_files_own_and_is_never_contradicted(self):
        np.save("in.npy", self.write_wav("a.wav", noise(900), 8000))
        self.write_wav("b.wav", noise(900), 16000)
        expected = self.planes("spectrogram in.npy --mels 8 --sample-rate 8000")
        self.assert_same(self.planes("spectrogram a.wav --mels 8"), expected)
        self.refused("spectrogram a.wav -o o.npy --sample-rate 100", "a.wav has 8000 Hz")
        self.refused("spectrogram a.wav b.wav -o o.npy --mels 8", "8000 Hz", "b.wav has 16000 Hz")
        self.refused("spectrogram a.wav b.wav -o o.npy", "--resample")


class Limits(CommandTest):
    def sparse(self, shape, size):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            header, {"descr": "|u1", "fortran_order": False, "shape": shape}
        )
        with open("in.npy", "wb") as file:
            file.write(header.getvalue())
            file.truncate(file.tell() + size)

    def test_arrays(self):
        self.sparse((10**6, 10**7), 0)
        self.refused_at_once("gaf in.npy", "cut short")
        self.sparse((10**8 + 1, 2), 2 * 10**8 + 2)
        self.refused_at_once("gaf in.npy --time-axis 1", "limit is 100000000 signals")
        self.sparse((2**32 + 1,), 2**32 + 1)
        self.refused_at_once("gaf in.npy", "limit is 4294967296 samples")
        self.sparse((10**8,), 10**8)
        self.refused_at_once("gaf in.npy", "needs 40 PB")

    def test_tables_and_parameters(self):
        self.write("in.csv", b"1" * (2**26 + 1))
        self.refused_at_once("gaf in.csv", "in.csv:1", "64 MiB")
        np.save("in.npy", noise(9))
        self.refused_at_once("scalogram in.npy --scales 1:2:99999999999", "1000000", status=2)
        self.refused_at_once("scalogram in.npy --scales 2 --precision 50", "1 to 24", status=2)
        self.refused_at_once("spectrogram in.npy --n-fft 99999999999", "16777216", status=2)
        self.refused_at_once("gaf in.npy --length 99999999999", "4294967296", status=2)
        self.refused_at_once("gaf in.npy --length 4000000000", "2^60")
