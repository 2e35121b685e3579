"""Complex samples, from each kind of file that holds them."""

import json
import struct

import h5py
import numpy as np
from common import CommandTest, noise
from test_variables import element

SPECTRA = "spectrogram --n-fft 8 --hop 8 --framing uncentered --window-kind rectangular"


def iq(*shape):
    return (noise(*shape) + 1j * noise(*shape, seed=1)).astype(np.complex64)


def matlab_file(rows):
    body = element(6, struct.pack("<II", 0x806, 0)) + element(5, struct.pack("<ii", *rows.shape))
    body += element(1, b"z")
    body += b"".join(element(9, part.astype("<f8").tobytes("F")) for part in (rows.real, rows.imag))
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + element(14, body)


class Complex(CommandTest):
    def gives(self, words, signals):
        spectra = np.fft.fft(signals.reshape(-1, signals.shape[-1] // 8, 8))
        wanted = np.abs(np.fft.fftshift(spectra, axes=2)).transpose(0, 2, 1) ** 2
        got = self.planes(f"{SPECTRA} {words}")
        self.assertEqual(got.shape, wanted.shape)
        np.testing.assert_allclose(got, wanted, 0, 1e-5 * wanted.max())

    def test_arrays_give_all_bins_in_every_layout(self):
        rows = iq(3, 64)
        for stored in (rows, rows.astype(">c16"), np.asfortranarray(rows)):
            np.save("a.npy", stored)
            self.gives("a.npy", rows)
        np.savez_compressed("a.npz", z=rows.T, fs=1j)
        self.gives("a.npz --time-axis 0", rows)
        self.write("a.mat", matlab_file(rows))
        self.gives("a.mat --channels 1,2", rows[1:])
        with h5py.File("a.h5", "w") as file:
            file["plain"] = rows
            file.create_dataset("packed", data=rows.astype("c16"), chunks=(2, 10), compression=1)
        self.gives("a.h5 --variable plain,packed", np.stack([rows, rows]))

    def test_raw_files_and_sigmf_do_too(self):
        pairs = np.round(noise(64, 2) * 30000).astype("<i2")
        signal = pairs @ [1, 1j] / 32768
        self.write("a.sigmf-data", pairs.tobytes())
        own = {"core:datatype": "ci16_le", "core:sample_rate": 800}
        self.write("a.sigmf-meta", json.dumps({"global": own, "captures": [], "annotations": []}))
        self.write("a.bin", pairs.tobytes())
        self.gives("a.bin --raw ci16 --window 32", signal.reshape(2, 32))
        self.gives("a.sigmf-meta --axes axes.json --preview p.png --save-recipe r.toml", signal)
        with open("axes.json") as file:
            self.assertIn("-400", file.read())
        self.assertEqual(self.planes("run --recipe r.toml a.sigmf-meta").shape, (1, 8, 8))

    def test_real_and_complex_signals_do_not_share_a_run(self):
        np.save("iq.npy", iq(16))
        np.save("real.npy", noise(16))
        self.refused("wigner real.npy iq.npy -o o.npy", "iq.npy holds complex", "real.npy real")
        self.assertEqual(self.planes("gaf real.npy iq.npy --skip-bad").shape, (1, 16, 16))

    def test_a_bad_sample_is_named_or_its_file_left_out(self):
        signal = iq(16)
        np.save("good.npy", signal)
        signal[5] = complex(0, np.inf)
        np.save("bad.npy", signal)
        self.refused("ambiguity good.npy bad.npy -o o.npy", "bad.npy", "sample 5 is infinite")
        self.assertEqual(self.planes("ambiguity good.npy bad.npy --skip-bad").shape, (1, 16, 31))
