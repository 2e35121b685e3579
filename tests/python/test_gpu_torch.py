"""Chains as modules of PyTorch on a GPU. Skipped without one, as test_gpu.py is."""

import copy

import numpy as np
import planeflow as pf
import test_torch
from common import Case, needs, noise, write_wav
from test_gpu import needs_gpu


@needs_gpu
@needs("torch")
class TorchModulesOnGpu(test_torch.ModuleCases, Case):
    device = "cuda"


@needs_gpu
@needs("torch", "torchaudio")
class TrainingOnGpu(Case):
    def test_a_compiled_and_captured_model_has_the_losses_that_torchaudio_gives(self):
        import torch
        import torchaudio
        from torch._dynamo.utils import counters

        folder, clips = self.folder(), []
        for number in range(96):
            tone = np.sin(np.arange(8000) * (0.1 + number // 32 * 0.3 + number % 32 / 400))
            clip = 0.3 * tone + 0.2 * noise(8000, seed=number)
            clips.append(write_wav(folder / f"{number // 32}/{number:02}.wav", clip, 16000))
        clips = torch.from_numpy(np.stack(clips)).cuda()

        torch.manual_seed(0)
        nn = torch.nn
        head = nn.Sequential(
            nn.Conv1d(40, 16, 3), nn.Tanh(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(16, 3)
        ).cuda()
        head[0].weight.data /= 20
        chain = pf.Spectrogram(400, hop=160, mels=40) | pf.Decibels(range=None, floor=1e-10)
        theirs = nn.Sequential(
            torchaudio.transforms.MelSpectrogram(
                16000,
                400,
                hop_length=160,
                n_mels=40,
                pad_mode="constant",
                norm="slaney",
                mel_scale="slaney",
            ),
            torchaudio.transforms.AmplitudeToDB(),
        ).cuda()

        def losses(front, inputs, compiles):
            """The labels number the clips."""
            model = nn.Sequential(front, copy.deepcopy(head))
            optimizer = torch.optim.SGD(model.parameters(), 1e-3)
            if compiles:
                model = torch.compile(model, fullgraph=True, mode="reduce-overhead")
            options = {"labels": range(96), "shuffle": True, "like": "torch", "device": "cuda"}
            batches, found = pf.batches(folder, inputs or pf.Chain(), 16, **options), []
            for _ in range(5):
                for values, numbers in batches:
                    optimizer.zero_grad()
                    logits = model(clips[numbers] if inputs is None else values)
                    loss = nn.functional.cross_entropy(logits, numbers // 32)
                    loss.backward()
                    optimizer.step()
                    found.append(loss.item())
            return np.array(found)

        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            expected = losses(theirs, None, False)
            self.assertLess(expected[-6:].mean(), 0.9 * expected[:6].mean())
            counters.clear()
            in_model = losses(chain.torch(sample_rate=16000), pf.Chain(), True)
            in_loader = losses(nn.Identity(), chain, True)
        self.assertEqual(counters["inductor"]["cudagraph_skips"], 0)
        manager = torch._inductor.cudagraph_trees.get_manager(0, create_if_none_exists=False)
        self.assertGreaterEqual(manager.new_graph_id().id, 4)
        np.testing.assert_allclose(in_model, expected, rtol=1e-3)
        np.testing.assert_allclose(in_loader, expected, rtol=1e-3)

    def test_each_length_gets_a_graph_from_one_compilation(self):
        import torch

        chain = test_torch.log_mel.with_sample_rate(16000)
        front = chain.torch(dtype=torch.bfloat16)
        options = {"fullgraph": True, "dynamic": True, "mode": "reduce-overhead"}
        compiled = torch.compile(lambda x: front(x) * 2, **options)
        for seed, length in enumerate((4000, 9000) * 4):
            signals = torch.from_numpy(noise(3, length, seed=seed)).cuda()
            with torch._dynamo.config.patch(error_on_recompile=True):
                planes = compiled(signals)
            torch.testing.assert_close(planes, chain(signals).bfloat16() * 2)
