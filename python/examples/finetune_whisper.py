"""Fine-tunes Whisper on audio files and a table of their transcripts, on a GPU if there is one.

The table has a row for each clip: its file's name, and its transcript. An existing
checkpoint is resumed, also in the middle of an epoch.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import planeflow as pf
import torch
from transformers import AutoTokenizer, WhisperForConditionalGeneration

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
#: Transformers' loss leaves out this label.
IGNORED = -100


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder or a tar of audio files")
    parser.add_argument("table", type=Path, help="CSV, TSV or JSON Lines")
    parser.add_argument("output", type=Path, help="a folder for the checkpoint and the model")
    parser.add_argument("--column", default="text", help="the table's column of transcripts")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", default="english")
    parser.add_argument("--size", type=int, default=16, help="clips in a batch")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--save-every", type=int, default=500, help="steps between checkpoints")
    return parser.parse_args()


def targets_of(tokenizer: Any, texts: list[str]) -> torch.Tensor:
    """Without the first token, which the model puts before them itself."""
    tokens = tokenizer(texts, padding=True, return_tensors="pt")
    targets: torch.Tensor = tokens.input_ids.masked_fill(tokens.attention_mask == 0, IGNORED)
    return targets[:, 1:].to(DEVICE)


def main() -> None:
    options = parse_arguments()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokenizer.set_prefix_tokens(language=options.language, task="transcribe")
    model: Any = WhisperForConditionalGeneration.from_pretrained(options.model, dtype=torch.float32)
    model.to(DEVICE).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)

    found = pf.read(options.clips, mono=True, labels=options.table, labelled_only=True)
    kept = [at for at, clip in enumerate(found) if clip.length <= 30 * (clip.sample_rate or 0)]
    print(f"{len(kept)} of {len(found)} clips last at most 30 s")
    transcripts = found.column(options.column)
    clips, texts = [found[at] for at in kept], [transcripts[at] for at in kept]
    whisper = pf.Spectrogram.preset("whisper-v3" if model.config.num_mel_bins == 128 else "whisper")
    batches = pf.batches(clips, whisper, options.size, shuffle=True, like="torch", device=DEVICE)

    parts = {"model": model, "optimizer": optimizer, "batches": batches}
    options.output.mkdir(parents=True, exist_ok=True)
    checkpoint = options.output / "checkpoint.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, "cpu").items():
            parts[name].load_state_dict(state)

    columns = torch.arange(batches.shape[-1], device=DEVICE)
    for epoch in range(batches.epoch, options.epochs):
        first = epoch * len(batches) + batches.state_dict()["batch"] + 1
        for step, batch in enumerate(batches, first):
            mask = columns < batch.lengths[:, None]
            targets = targets_of(tokenizer, [texts[number] for number in batch.index])
            loss = model(batch.planes, attention_mask=mask, labels=targets).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if step % options.save_every == 0:
                unfinished = checkpoint.with_suffix(".new")
                torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
                os.replace(unfinished, checkpoint)
                print(f"step {step}: loss {loss.item():.3f}", flush=True)
    model.save_pretrained(options.output)
    tokenizer.save_pretrained(options.output)


if __name__ == "__main__":
    main()
