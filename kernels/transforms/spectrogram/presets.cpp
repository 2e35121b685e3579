#include "transforms/spectrogram/presets.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <string>

#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>

namespace planeflow {
namespace {

constexpr double speech_rate = 16000;

/// Whisper takes (log10 + 4) / 4, from 8 below the plane's maximum on.
Chain whisper_features(std::size_t mels) {
  return Resample{speech_rate} |
         FixLength{.length = Duration::seconds(30), .warn_if_cut = true, .refuse_longer = true} |
         Spectrogram{.n_fft = 400,
                     .hop = 160,
                     .mels = mels,
                     .framing = Spectrogram::Framing::whisper,
                     .edge = Edge::reflect} |
         Decibels{.floor = 1e-10, .range = 80} | Rescale{.factor = 1.0 / 40, .offset = 1};
}

Chain torchaudio_features() {
  return Spectrogram{.n_fft = 400,
                     .hop = 200,
                     .mels = 128,
                     .edge = Edge::reflect,
                     .mel_scale = Spectrogram::MelScale::htk,
                     .mel_norm = Spectrogram::MelNorm::none};
}

/// Kaldi takes the natural logarithm.
Chain kaldi_features() {
  return Resample{speech_rate} |
         Spectrogram{.n_fft = 512,
                     .hop = 160,
                     .mels = 80,
                     .window_kind = Spectrogram::WindowKind::povey,
                     .win_length = 400,
                     .framing = Spectrogram::Framing::kaldi,
                     .remove_dc = true,
                     .preemphasis = 0.97,
                     .fmin = 20,
                     .mel_scale = Spectrogram::MelScale::kaldi,
                     .mel_norm = Spectrogram::MelNorm::none} |
         Decibels{.floor = std::numeric_limits<float>::epsilon(), .range = std::nullopt} |
         Rescale{.factor = std::numbers::ln10 / 10};
}

}  // namespace

std::vector<Declaration::Preset> detail::spectrogram_presets() {
  return {{"whisper", "Whisper's features: 80 mels of 30 s at 16 kHz",
           [] { return whisper_features(80).with_pcm(); }},
          {"whisper-v3", "The same with 128 mels", [] { return whisper_features(128).with_pcm(); }},
          {"torchaudio", "torchaudio's MelSpectrogram with its defaults",
           [] { return torchaudio_features().with_pcm(); }},
          {"kaldi", "Kaldi's fbank at 16 kHz, with 80 mels and no dither",
           [] { return kaldi_features().with_pcm(); }}};
}

Chain Spectrogram::preset(std::string_view name) {
  const std::vector<Declaration::Preset> presets = detail::spectrogram_presets();
  Parameter choice{.name = "preset"};
  for (const Declaration::Preset& each : presets) choice.rules.choices.push_back(each.name);
  const std::string chosen = std::get<std::string>(choice.parse(name));
  return std::ranges::find(presets, chosen, &Declaration::Preset::name)->make();
}

}  // namespace planeflow
