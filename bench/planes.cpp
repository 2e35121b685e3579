#include "planes.hpp"

#include <tbb/parallel_for.h>

#include <cmath>
#include <random>

#include "common/host_support.hpp"
#include "engine.hpp"
#include "io/npy_writer.hpp"

namespace bench {
namespace {

void save(const std::filesystem::path& path, std::span<const float> values,
          const std::vector<std::size_t>& shape) {
  pf::detail::NpyWriter writer(path, {}, shape);
  writer.write(0, std::as_bytes(values));
  writer.commit();
}

}  // namespace

void PlaneJob::make_signals() {
  signals = pf::HostArray<float>(count * length);
  tbb::parallel_for(std::size_t{0}, count, [this](std::size_t signal) {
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
  return peak_ = pf::detail::peak_of({expected_.data(), expected_.size()});
}

Trial PlaneJob::into_reused(pf::Pipeline& pipeline, pf::HostArray<float>& planes) {
  return [this, &pipeline, all = std::span(planes).first(size())] {
    return checked(all, [&] { run(pipeline, all); });
  };
}

void PlaneJob::warm(pf::Pipeline& pipeline) const {
  // Enough for every lane to get chunks of the size that the whole job has.
  const std::size_t few = std::min(count, std::max<std::size_t>(4, 64 * MiB / plane_size()));
  pf::PinnedArray<float> in(few * length);
  pf::PinnedArray<float> out(few * plane_size());
  std::copy_n(signals.data(), in.size(), in.data());
  require(run(pipeline, std::span(out), in.data()).peak_pinned_bytes.value_or(0) == 0,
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
  peak();
  save(suite.folder / "signals.npy", signals, {count, length});
  save(suite.folder / "expected.npy", expected_, {expected_.size()});
  suite.run_python(script, {name, rival, std::to_string(stride)});
  return suite[name + ": " + rival];
}

PlaneJob main_job(const Suite& suite, std::size_t signals) {
  return {"scalogram", pf::Scalogram{pf::Scalogram::geometric_scales(2, 2048, 206)},
          suite.scaled(signals), 65'536};
}

pf::Pipeline without_report() {
  using namespace pf::detail;
  return PipelineAccess::make(std::make_unique<Engine>(pf::Config{.backend = pf::Backend::cuda},
                                                       open_cuda_devices({}),
                                                       Geometry{.times_steps = false}));
}

}  // namespace bench
