// The tuner on a sample of the input, from memory into memory.

#include <algorithm>
#include <chrono>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/file.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/generate.hpp>

#include "planes.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// A sample grows until a run on it takes so long, or until it has so many bytes.
constexpr double sample_seconds = 0.03;
constexpr std::size_t largest_sample = 2 * detail::GiB;

HostArray<std::byte> memory_for(const Lengths& lengths, DType dtype) {
  const std::size_t bytes = lengths.total() * dtype.bytes;
  if (bytes > 4 * largest_sample) {
    refuse_data("a sample of {} is too large to tune on; cut the signals with `FixLength`",
                detail::rounded_size(bytes));
  }
  return HostArray<std::byte>(bytes);
}

/// Signals from all over the input, decoded, and room for their planes.
class Sample {
 public:
  Sample(const Planes& planes, std::size_t count) : planes_(&planes) {
    for (std::size_t i = 0; i < count; ++i) chosen_.push_back(i * planes.count() / count);
    sizes_ = planes.sizes(chosen_);
    plane_memory_ = memory_for(sizes_, planes.dtype());
    source_ = planes.source(chosen_);
    signal_memory_ = memory_for(source_->lengths(), source_->dtype());
    source_->read_items(0, count, signal_memory_);
  }

  [[nodiscard]] std::size_t count() const { return chosen_.size(); }
  [[nodiscard]] std::size_t bytes() const { return signal_memory_.size() + plane_memory_.size(); }

  Report run(Pipeline& pipeline) {
    try {
      return generate(
          pipeline, planes_->preparation().chain(),
          AnyBinding::input(signal_memory_.data(), source_->dtype(), source_->lengths()),
          AnyBinding::output(plane_memory_.data(), planes_->dtype(), sizes_));
    } catch (const SignalError& error) {
      planes_->refuse(error, chosen_);
    }
  }

 private:
  const Planes* planes_;
  std::vector<std::size_t> chosen_;
  std::shared_ptr<Source> source_;
  Lengths sizes_;
  HostArray<std::byte> signal_memory_;
  HostArray<std::byte> plane_memory_;
};

std::string tuned_settings(const Config& config) {
  std::string text;
  for (const std::string_view key :
       {"streams", "chunk_size", "host_threads", "transfer", "pinned_budget"})
    text += fmt::format("{} {:<{}}  ", key, config.get(key), key == "streams" ? 1 : 10);
  return text;
}

}  // namespace

Config tune(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
            const TuneOptions& options) {
  const auto deadline = std::chrono::steady_clock::now() + options.time_limit;
  const Planes planes(
      chain,
      std::make_shared<const Catalog>(inputs, options.config, CatalogUse{{outputs.path}, chain}),
      {.dtype = outputs.dtype});
  if (std::error_code absent; std::filesystem::equivalent(outputs.path, inputs.events, absent))
    refuse_usage("{} is both an input and an output", outputs.path.string());
  const auto if_exists = outputs.force ? detail::IfExists::replace : detail::IfExists::refuse;
  if (std::error_code error;
      !outputs.force && std::filesystem::is_regular_file(outputs.path, error))
    refuse_output("{} exists; `force` replaces it", outputs.path.string());
  if (!outputs.path.empty()) static_cast<void>(detail::PendingFile(outputs.path, if_exists));

  Sample sample(planes, 1);
  Report report;
  for (Pipeline pipeline(options.config);;
       sample = Sample(planes, std::min(planes.count(), 2 * sample.count()))) {
    // Starts CUDA, so that the sample runs where the tuner will run it.
    static_cast<void>(pipeline.backend());
    sample.run(pipeline);
    report = sample.run(pipeline);
    if (sample.count() == planes.count() || report.wall_seconds > sample_seconds ||
        2 * sample.bytes() > largest_sample)
      break;
  }

  std::string log;
  const auto say = [&](const std::string& line) {
    if (options.log) options.log(line);
    log += line + '\n';
  };
  say(fmt::format("Tuned for {} on {} of {}, {} in memory; back end {}: {}", chain.name(),
                  sample.count(), counted(planes.count(), "signal"),
                  detail::rounded_size(sample.bytes()),
                  Config{.backend = report.backend}.get("backend"), report.backend_reason));
  Config best = planeflow::tune(
      options.config, [&](Pipeline& pipeline) { sample.run(pipeline); },
      deadline - std::chrono::steady_clock::now(),
      [&](const Trial& trial) {
        say(fmt::format("{} {}{:9.3f} ms", trial.confirms ? "again" : "tried",
                        tuned_settings(trial.config), trial.seconds * 1e3));
      });
  say(best == options.config ? "Nothing beat the starting config by more than the noise."
                             : "chose " + tuned_settings(best));
  if (!outputs.path.empty()) {
    detail::PendingFile file(outputs.path, if_exists);
    file.write_text(best.toml(log));
    file.commit();
  }
  return best;
}

}  // namespace planeflow::datasets
