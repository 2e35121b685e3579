"""Audio beyond plain WAV, and files whose headers do not tell the truth."""

import itertools
import struct
from pathlib import Path

import numpy as np
import soundfile
from common import CommandTest, column, noise


def chirp(samples, channels=1):
    phase = np.linspace(0, 1, samples)[:, None] ** 2 * samples / (8 + np.arange(channels))
    return 0.4 * np.sin(phase)


def decoded(name):
    return soundfile.read(name, dtype="float32", always_2d=True)[0].T


def wav_header(data_bytes, between=b""):
    """16-bit mono at 8 kHz. Sizes wrap as they do in a recorder."""
    head = struct.pack("<4s4sIHHIIHH", b"WAVE", b"fmt ", 16, 1, 1, 8000, 16000, 2, 16) + between
    head += struct.pack("<4sI", b"data", data_bytes % 2**32)
    return struct.pack("<4sI", b"RIFF", (len(head) + data_bytes) % 2**32) + head


class AudioFormats(CommandTest):
    def test_each_format_gives_what_libsndfile_decodes_and_its_rate(self):
        Path("d").mkdir()
        kinds = "aiff:AIFF caf:CAF mp3:MP3 ogg:OGG opus:OGG rf64:RF64 sph:NIST w64:W64"
        signals = []
        for extension, kind in (each.split(":") for each in kinds.split()):
            name, codec = f"d/{extension}.{extension}", "OPUS" if extension == "opus" else None
            soundfile.write(name, chirp(5000, 2), 16000, codec, format=kind)
            signals += list(decoded(name))
        _, index = self.reads_as("d", signals, 1e-5)
        self.assertEqual(set(column(index, "sample_rate")), {"16000"})
        # An encoder's delay and padding are no samples.
        self.assertEqual(set(column(index, "length")), {"5000"})

    def test_a_long_compressed_file_gives_the_same_in_parts_and_in_windows(self):
        for name in ("a.mp3", "a.ogg"):
            soundfile.write(name, chirp(300_000, 2), 16000)
            np.save("whole.npy", decoded(name))
            for flags in ("--pinned-budget 1MiB", "--window 5000 --step 70000", "--resample 6000"):
                with self.subTest(name=name, flags=flags):
                    flags += " --mels 8 --sample-rate 16000"
                    wanted = self.planes(f"spectrogram whole.npy {flags}")
                    got = self.planes(f"spectrogram {name} {flags}")
                    np.testing.assert_allclose(got, wanted, 0, 1e-5 * wanted.max())

    def test_resampling_a_decoded_file_leaves_no_marks_and_gives_the_exact_length(self):
        # 44,100 x 7 samples at 16 kHz are a whole number, which a ratio of floats misses.
        time = np.arange(7 * 44100) / 44100
        soundfile.write("a.caf", np.sin(2 * np.pi * 1000 * time) / 2, 44100, "FLOAT")
        plane = self.planes("spectrogram a.caf --resample 16000 --n-fft 16 --hop 1 --power 1")[0]
        self.assertEqual(plane.shape, (9, 7 * 16000 + 1))
        np.testing.assert_allclose(plane[1, 1000:-1000], 2, 1e-3)

    def test_the_rate_of_opus_is_the_decoded_one_and_not_the_headers(self):
        soundfile.write("a.opus", chirp(9600), 48000, "OPUS", format="OGG")
        wanted = decoded("a.opus")
        data = bytearray(Path("a.opus").read_bytes())
        struct.pack_into("<I", data, data.index(b"OpusHead") + 12, 44100)
        page, check = data[: data.index(b"OggS", 1)], 0
        page[22:26] = bytes(4)
        for byte in page:
            check ^= byte << 24
            for _ in range(8):
                check = check << 1 ^ (0x104C11DB7 if check >> 31 else 0)
        struct.pack_into("<I", data, 22, check)
        self.write("a.opus", data)
        self.assertEqual(self.reads_as("a.opus", wanted)[1][0]["sample_rate"], "48000")

    def test_an_mp3_without_a_length_header_gives_all_its_frames_under_any_name(self):
        # Its first frames are the largest, so a length that is estimated from them is too short.
        soundfile.write("a.mp3", np.append(noise(8000) / 2, np.zeros(80_000)), 16000)
        data = Path("a.mp3").read_bytes()
        frames = struct.unpack_from(">I", data, data.index(b"Xing") + 8)[0]
        bare = data[data.index(data[:2], data.index(b"Xing")) :]
        art = noise(50_000).tobytes()
        size = bytes(len(art) >> shift & 127 for shift in (21, 14, 7, 0))
        for name, contents in [("a.wav", bare), ("cover.mp3", b"ID3\3\0\0" + size + art + bare)]:
            self.write(name, contents)
            self.assertIn(f": {576 * frames} samples", self.call(f"inspect {name}").stdout)
        self.assert_same(self.planes("spectrogram a.wav"), self.planes("spectrogram cover.mp3"))

    def test_a_file_that_is_cut_gives_what_it_holds_with_a_warning(self):
        for name in ("a.wav", "a.aiff", "a.ogg", "a.mp3"):
            with self.subTest(name):
                soundfile.write(name, noise(60_000) / 2, 16000)
                whole, data = decoded(name), Path(name).read_bytes()
                self.write(name, data[: len(data) * 2 // 3])
                length = int(self.call(f"inspect {name}").stdout.split("0: ")[1].split()[0])
                self.assertTrue(20_000 < length < 45_000, length)
                self.assertIn("cut short", self.reads_as(name, whole[:, :length], 1e-5)[0])

    def test_all_samples_after_an_unfinished_header_are_read_and_no_metadata(self):
        signal = chirp(3000, 2)
        tags = {
            "wav": b"LIST" + struct.pack("<I", 20) + b"INFOISFT\x08\0\0\0recorder",
            "aiff": b"ANNO" + struct.pack(">I", 8) + b"recorder",
            "caf": b"info" + struct.pack(">Q", 8) + b"\0\0\0\1a\0b\0",
            "w64": b"junk" + bytes(12) + struct.pack("<Q", 32) + b"recorder",
            "au": b"TAG".ljust(128, b"x"),
        }
        tags["rf64"], tags["nist"] = tags["wav"], b""
        for (kind, tag), subtype in itertools.product(tags.items(), ("PCM_16", "PCM_24")):
            with self.subTest(kind=kind, subtype=subtype):
                name = f"a.{kind}"
                soundfile.write(name, signal[:1000], 8000, subtype)
                short = Path(name).read_bytes()
                soundfile.write(name, signal, 8000, subtype)
                whole, data = decoded(name), Path(name).read_bytes()
                stale = short + data[len(short) :]
                for number, contents in enumerate([stale, stale + tag, data + tag]):
                    self.write(f"{subtype}/{kind}/{number}.{kind}", contents)
                messages, _ = self.reads_as(f"{subtype}/{kind}", [*whole] * 3)
                self.assertIn(f"0.{kind} is longer than its header says", messages)
                self.assertNotIn(f"2.{kind}", messages)

    def test_all_frames_of_a_flac_file_are_read_if_its_header_counts_too_few(self):
        soundfile.write("a.flac", noise(600_000) / 2, 11025)
        whole, data = decoded("a.flac")[0], bytearray(Path("a.flac").read_bytes())
        struct.pack_into(">I", data, 22, 5000)
        self.write("a.flac", data)
        windows = [whole[start : start + 50] for start in (0, 299_975, 599_950)]
        self.assertIn("longer", self.reads_as("a.flac --window 50 --step 299975", windows)[0])

    def test_padding_and_tags_are_no_samples_and_a_second_file_is_not_dropped(self):
        samples = (noise(500) * 32767).astype("<i2")
        sound = wav_header(1000) + samples.tobytes()
        for rest in (bytes(492), b"ID3\3\0\0\0\0\0\2ab", b"abcd\2\0\0\0ab", b"LIST\x40\0\0\0cut"):
            self.write("a.wav", sound + rest)
            self.assertNotIn("warning", self.reads_as("a.wav", [samples / 32768])[0])
        self.write("a.wav", wav_header(0) + samples.tobytes())
        self.reads_as("a.wav", [samples / 32768])
        self.write("a.wav", sound + sound)
        self.refused("gaf a.wav -o out.npy", "a.wav", "several streams")

    def test_a_broadcast_wave_file_has_its_start_time(self):
        since_midnight = (10 * 3600 + 4) * 8000 + 2000
        bext = struct.pack("<4sI320x18sQ256x", b"bext", 602, b"2021:03:0210-00-04", since_midnight)
        self.write("a.wav", wav_header(200, bext) + bytes(200))
        self.assertRegex(self.call("inspect a.wav").stdout, r"2021-03-02.10:00:04\.25")

    def test_a_wav_from_a_pipe_is_read_without_a_warning(self):
        samples = (noise(500) * 32767).astype("<i2")
        self.write("a.wav", wav_header(2**32 - 1) + samples.tobytes())
        self.assertNotIn("warning", self.reads_as("a.wav", [samples / 32768])[0])

    def test_a_wav_whose_size_has_wrapped_is_read_to_its_end(self):
        samples, count = (noise(100) * 32767).astype("<i2"), 2**31 + 1000
        with open("a.wav", "wb") as file:
            file.write(wav_header(2 * count))
            file.seek(2 * (count - 100), 1)
            file.write(samples.tobytes())
        self.write("events.csv", f"start\n{count - 100}\n")
        _, index = self.reads_as("a.wav --window 100 --events events.csv", [samples / 32768])
        self.assertEqual(index[0]["length"], str(count))

    def test_a_wav_that_only_libsndfile_refuses_gets_the_way_round(self):
        self.write("a.wav", wav_header(200, struct.pack("<4sI4x", b"PEAK", 4)) + bytes(200))
        self.refused("gaf a.wav -o out.npy", "a.wav", "may be sound", "ffmpeg")

    def test_many_channels_are_decoded_together_and_picked_by_number(self):
        channels = self.write_wav("a.wav", noise(160, 3000))
        np.save("a.npy", channels)
        flags = "--n-fft 64 --chunk-size 100kB"
        self.assert_same(
            self.planes(f"spectrogram a.wav {flags}"), self.planes(f"spectrogram a.npy {flags}")
        )
        self.reads_as("a.wav --channels 7,159", channels[[7, 159]])
        self.reads_as("a.wav --channels 7,159 --mono", [channels[[7, 159]].mean(axis=0)])
        self.refused("gaf a.wav --channels 160 -o out.npy", "no channel", "0 to 159")
