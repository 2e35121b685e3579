#include "transforms/spectrogram/presets.hpp"

#include <limits>
#include <numbers>

#include <planeflow/chain_options.hpp>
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

constexpr double kaldi_floor = std::numeric_limits<float>::epsilon();

Chain kaldi_mels(std::size_t mels, Spectrogram::WindowKind window) {
  return Resample{speech_rate} | Spectrogram{.n_fft = 512,
                                             .hop = 160,
                                             .mels = mels,
                                             .window_kind = window,
                                             .win_length = 400,
                                             .framing = Spectrogram::Framing::kaldi,
                                             .remove_dc = true,
                                             .preemphasis = 0.97,
                                             .fmin = 20,
                                             .mel_scale = Spectrogram::MelScale::kaldi,
                                             .mel_norm = Spectrogram::MelNorm::none};
}

/// Kaldi takes the natural logarithm.
Chain kaldi_features() {
  return kaldi_mels(80, Spectrogram::WindowKind::povey) |
         Decibels{.floor = kaldi_floor, .range = std::nullopt} |
         Rescale{.factor = std::numbers::ln10 / 10};
}

/// The mean and the deviation are AudioSet's, and the model takes half of the standard score.
Chain ast_features() {
  constexpr double mean = -4.2677393;
  constexpr double deviation = 4.5689974;
  return kaldi_mels(128, Spectrogram::WindowKind::hann) | Log{.floor = kaldi_floor} |
         FixColumns{.count = 1024, .refuse_longer = true} |
         Rescale{.factor = 0.5 / deviation, .offset = -0.5 * mean / deviation};
}

Chain clap_features() {
  return Resample{48000} |
         FixLength{.length = Duration::seconds(10),
                   .warn_if_cut = true,
                   .refuse_longer = true,
                   .repeat = true} |
         Spectrogram{.n_fft = 1024, .hop = 480, .mels = 64, .edge = Edge::reflect, .fmax = 14000} |
         Decibels{.floor = 1e-10, .range = std::nullopt};
}

Chain parakeet_features() {
  return Resample{speech_rate} | Preemphasis{0.97} |
         Spectrogram{.n_fft = 512,
                     .hop = 160,
                     .mels = 80,
                     .win_length = 400,
                     .framing = Spectrogram::Framing::nemo} |
         Log{.add = 0x1p-24} | Normalize{.over = Normalize::Over::rows, .ddof = 1, .epsilon = 1e-5};
}

Chain hifigan_features() {
  return Resample{22050} |
         Spectrogram{.n_fft = 1024,
                     .hop = 256,
                     .power = 1,
                     .mels = 80,
                     .framing = Spectrogram::Framing::hifigan,
                     .edge = Edge::reflect,
                     .fmax = 8000,
                     .power_add = 1e-9} |
         Log{.floor = 1e-5};
}

}  // namespace

std::vector<Declaration::Preset> detail::spectrogram_presets() {
  return {{"whisper", "Whisper's features: 80 mels of 30 s at 16 kHz",
           [] { return whisper_features(80).with_pcm(); }},
          {"whisper-v3", "The same with 128 mels", [] { return whisper_features(128).with_pcm(); }},
          {"torchaudio", "torchaudio's MelSpectrogram with its defaults",
           [] { return torchaudio_features().with_pcm(); }},
          {"kaldi", "Kaldi's fbank at 16 kHz, with 80 mels and no dither",
           [] { return kaldi_features().with_pcm(); }},
          {"ast", "The Audio Spectrogram Transformer's features: 128 mels of 1024 frames at 16 kHz",
           [] { return ast_features().with_pcm(); }},
          {"clap", "CLAP's features without fusion: 64 mels of 10 s at 48 kHz",
           [] { return clap_features().with_pcm(); }},
          {"parakeet", "The features of Parakeet and NeMo: 80 normalised mels at 16 kHz",
           [] { return parakeet_features().with_pcm(); }},
          {"hifigan", "HiFi-GAN's log-mel: 80 mels at 22.05 kHz",
           [] { return hifigan_features().with_pcm(); }}};
}

Chain Spectrogram::preset(std::string_view name, const Values& overrides) {
  return ChainOptions(declaration(), name).chain(overrides);
}

}  // namespace planeflow
