#include "planes.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include <planeflow/preparation.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/synchrosqueeze.hpp>

namespace bench {
namespace {

void save(const std::filesystem::path& path, std::span<const float> values,
          const std::vector<std::size_t>& shape) {
  pf::Pipeline host({.backend = pf::Backend::host});
  host.run(pf::elementwise([](float value) { return value; }),
           pf::input(values, values.size() / shape[0]), pf::npy_output<float>(path, shape));
}

}  // namespace

PlaneJob::PlaneJob(std::string job_name, pf::Chain job_chain, std::size_t signal_count,
                   std::size_t signal_length)
    : name(std::move(job_name)),
      chain(std::move(job_chain)),
      count(signal_count),
      length(signal_length),
      signals(count * length),
      plane_size_(chain.shape(length).size()) {
  in_parallel(count, 1, [this](std::size_t signal, std::size_t /*end*/) {
    std::minstd_rand random(static_cast<unsigned>(signal + 1));
    std::uniform_real_distribution noise(-0.3F, 0.3F);
    float phase = 0;
    for (std::size_t i = 0; i < length; ++i) {
      phase += float(signal % 7 + 1) * 0.3F * float(i) / float(length);
      if (phase > float(M_PI)) phase -= float(2 * M_PI);
      signals[signal * length + i] = std::sin(phase) + noise(random);
    }
  });
}

float PlaneJob::peak() {
  if (!expected_.empty()) return peak_;
  pf::HostArray<float> planes(size());
  pf::Pipeline host({.backend = pf::Backend::host});
  run(host, std::span(planes));
  for (std::size_t i = 0; i < planes.size(); i += stride) expected_.push_back(planes[i]);
  for (const float value : expected_) peak_ = std::max(peak_, std::abs(value));
  return peak_;
}

Trial PlaneJob::into_reused(pf::Pipeline& pipeline, pf::HostArray<float>& planes,
                            const pf::JobOptions& options) {
  return [this, &pipeline, options, all = std::span(planes).first(size())] {
    return checked(all, [&] { run(pipeline, all, options); });
  };
}

void PlaneJob::warm(pf::Pipeline& pipeline) const {
  // Enough for every lane to get chunks of the size that the whole job has.
  const std::size_t few = std::min(count, std::max<std::size_t>(4, 64 * MiB / plane_size()));
  pf::PinnedArray<float> in(few * length);
  pf::PinnedArray<float> out(few * plane_size());
  std::copy_n(signals.data(), in.size(), in.data());
  require(run(pipeline, std::span(out), {}, in.data()).peak_pinned_bytes.value_or(0) == 0,
          "the warm-up");
}

Trial PlaneJob::into_fresh(const pf::Config& config) {
  return [this, config] {
    pf::Pipeline pipeline(config);
    warm(pipeline);
    pf::HostArray<float> planes;
    const double seconds = seconds_of([&] {
      planes = pf::HostArray<float>(size());
      run(pipeline, std::span(planes));
    });
    check(std::span(planes));
    return seconds;
  };
}

double PlaneJob::time_rival(Suite& suite, const std::string& script, const std::string& rival) {
  const std::string row = name + ": " + rival;
  if (!suite.wants(row)) return suite[row];
  suite.attempt(row, [&] {
    peak();
    save(suite.folder / "signals.npy", signals, {count, length});
    save(suite.folder / "expected.npy", expected_, {expected_.size()});
    suite.run_python(script, {name, rival, std::to_string(stride)});
  });
  return suite[row];
}

PlaneJob main_job(const Suite& suite, std::size_t signals) {
  return {"scalogram", pf::Scalogram{.scales = pf::geometric(2, 2048, 206), .precision = 12},
          suite.scaled(signals), 65'536};
}

pf::Chain squeezed_main_job() { return pf::Synchrosqueeze{pf::geometric(1.0 / 2048, 0.5, 206)}; }

pf::Chain whisper_of_whole_clips() {
  const pf::Chain preset = pf::Spectrogram::preset("whisper").with_sample_rate(16'000);
  return pf::Preparation(preset, pf::Lengths(1, whisper_clip)).chain();
}

}  // namespace bench
