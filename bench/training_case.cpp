// From recordings to what a model is trained on: small images, and the mels of one long recording.

#include <cmath>
#include <span>
#include <string>

#include <planeflow/cwt.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>

#include "cases.hpp"
#include "planes.hpp"

namespace bench {
namespace {

/// Both contenders keep their staging, tables and plans, and write into fresh memory.
void images(Suite& suite) {
  const pf::Chain chain =
      pf::Cwt{.frequencies = pf::geometric(20, 6000, 224), .sample_rate = 12'000} | pf::Decibels{} |
      pf::Resize{224, 224};
  PlaneJob job("images", chain, suite.scaled(200), 65'536);
  pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
  const double ours = suite.time_warm("images: planeflow", job.bytes(), [&] {
    pf::HostArray<float> planes;
    const double seconds = seconds_of([&] {
      planes = pf::HostArray<float>(job.size());
      job.run(pipeline, std::span(planes));
    });
    job.check(std::span(planes));
    return seconds;
  });
  suite.figure("cwt, dB and resize, times faster than PyTorch",
               job.time_rival(suite, "gpu_rivals.py", "torch") / ours);
}

/// The same samples as many signals, and as one.
void long_recording(Suite& suite, PlaneJob& job, pf::Backend backend, const std::string& name) {
  constexpr std::size_t hop = 512;
  const std::size_t frames = job.length / hop;
  const pf::Shape whole = job.chain.shape(job.signals.size());
  pf::HostArray<float> planes(job.size());
  pf::HostArray<float> plane(whole.size());
  pf::Pipeline pipeline(suite.config_for(backend));

  // A frame in the middle of a signal has the same samples in the recording.
  const auto each_middle = [&](const auto& visit) {
    for (std::size_t signal = 0; signal < job.count; ++signal) {
      const std::size_t row = signal % whole.rows;
      visit(plane[row * whole.columns + signal * frames + frames / 2],
            planes[signal * job.plane_size() + row * (frames + 1) + frames / 2]);
    }
  };
  const auto as_one = [&] {
    each_middle([](float& own, float /*right*/) { own = -1; });
    const double seconds =
        seconds_of([&] { pf::generate(pipeline, job.chain, pf::input(job.signals), plane); });
    each_middle([&](float own, float right) {
      require(std::abs(own - right) <= 1e-3F * (right + 1), name);
    });
    return seconds;
  };
  const std::string many = name + ": as many signals";
  const std::string one = name + ": as one recording";
  if (suite.wants(one) && !suite.wants(many)) job.run(pipeline, std::span(planes));
  const auto times = suite.time_in_turn({{many, job.into_reused(pipeline, planes)}, {one, as_one}},
                                        job.bytes(), 1);
  suite.figure(name + ", one recording, share of the time of many signals", times[1] / times[0]);
}

}  // namespace

void small_calls(Suite& suite) {
  pf::Pipeline pipeline(
      suite.config_for(pf::visible_gpus().empty() ? pf::Backend::host : pf::Backend::cuda));
  const auto time = [&](PlaneJob job) {
    pf::HostPool pool(job.bytes());
    suite.time_warm(
        job.name, job.bytes(),
        [&] {
          pf::HostArray<float> plane;
          const double seconds = seconds_of([&] {
            plane = pool.lend<float>(job.size());
            job.run(pipeline, std::span(plane));
          });
          job.check(std::span(plane));
          return seconds;
        },
        500);
  };
  time({"calls: gaf of 32 samples", pf::Gaf{}, 1, 32});
  time({"calls: one Whisper clip", whisper_of_whole_clips(), 1, whisper_clip});
}

void training(Suite& suite) {
  const bool has_gpu = !pf::visible_gpus().empty();
  if (has_gpu) images(suite);
  PlaneJob job("long mels", pf::Spectrogram{.mels = 128, .sample_rate = 22'050}, suite.scaled(1024),
               262'144);
  if (has_gpu) long_recording(suite, job, pf::Backend::cuda, "long mels on the GPU");
  long_recording(suite, job, pf::Backend::host, "long mels on the host");
}

}  // namespace bench
