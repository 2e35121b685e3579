// The tuner on a sample of the input, from memory into memory.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <shared_mutex>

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

void require_small_sample(std::size_t bytes) {
  if (bytes <= 4 * largest_sample) return;
  refuse_data("a sample of {} is too large to tune on; cut the signals with `FixLength`",
              detail::rounded_size(bytes));
}

/// Decodes each block of another source once, and then gives it from memory.
class DecodedSource final : public Source {
 public:
  explicit DecodedSource(std::shared_ptr<Source> files)
      : Source(files->dtype(), files->lengths()), files_(std::move(files)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    while (!to.empty()) {
      const auto rest =
          block(item, first / block_samples).subspan(first % block_samples * dtype().bytes);
      const std::size_t size = std::min(rest.size(), to.size());
      std::ranges::copy(rest.first(size), to.begin());
      first += size / dtype().bytes;
      to = to.subspan(size);
    }
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t block_samples = 65'536;

  std::span<const std::byte> block(std::size_t item, std::size_t number) {
    if (const std::shared_lock lock(mutex_); blocks_.contains({item, number}))
      return blocks_.at({item, number});
    const std::size_t first = number * block_samples;
    std::vector<std::byte> samples(std::min(block_samples, lengths()[item] - first) *
                                   dtype().bytes);
    files_->read(item, first, samples);
    require_small_sample(bytes_ += samples.size());
    const std::scoped_lock lock(mutex_);
    return blocks_.try_emplace({item, number}, std::move(samples)).first->second;
  }

  std::shared_ptr<Source> files_;
  std::shared_mutex mutex_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::byte>> blocks_;
  std::atomic<std::size_t> bytes_ = 0;
};

/// Planes from all over the input, with their samples and room for them in memory.
class Sample {
 public:
  Sample(const Planes& planes, std::size_t count)
      : planes_(&planes),
        job_(planes.job_for(spread(count, planes.count()))),
        samples_(std::make_shared<DecodedSource>(planes.samples())) {
    const std::size_t bytes = job_.sizes.total() * planes.number_type().bytes;
    require_small_sample(bytes);
    memory_ = HostArray<std::byte>(bytes);
  }

  [[nodiscard]] std::size_t count() const { return job_.channels.count(); }
  /// After a run.
  [[nodiscard]] std::size_t bytes() const { return samples_->bytes() + memory_.size(); }

  Report run(Pipeline& pipeline) {
    try {
      return generate(pipeline, job_.plan, input(std::shared_ptr<Source>(samples_)),
                      AnyBinding::output(memory_.data(), planes_->number_type(), job_.sizes));
    } catch (const SignalError& error) {
      planes_->refuse(error, job_);
    }
  }

 private:
  static std::vector<std::size_t> spread(std::size_t count, std::size_t among) {
    std::vector<std::size_t> chosen(count);
    for (std::size_t i = 0; i < count; ++i) chosen[i] = i * among / count;
    return chosen;
  }

  const Planes* planes_;
  PlaneJob job_;
  std::shared_ptr<DecodedSource> samples_;
  HostArray<std::byte> memory_;
};

std::string tuned_settings(const Config& config) {
  std::string text;
  for (const std::string_view key :
       {"streams", "chunk_size", "host_threads", "transfer", "pinned_budget"})
    text += fmt::format("{} {:<{}}  ", key, config.get(key), key == "streams" ? 4 : 10);
  return text;
}

}  // namespace

Config tune(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
            const TuneOptions& options) {
  const auto deadline = std::chrono::steady_clock::now() + options.time_limit;
  // A timeline's speed is that of its files.
  Inputs of_files = inputs;
  of_files.time_from_name.clear();
  of_files.time_zone.clear();
  of_files.join = false;
  const Planes planes(
      chain,
      std::make_shared<const Catalog>(of_files, options.config, CatalogUse{{outputs.path}, chain}),
      {.dtype = outputs.dtype});
  std::vector<std::filesystem::path> tables = files_of_events(inputs, planes.catalog().files());
  tables.push_back(inputs.labels);
  for (const std::filesystem::path& table : tables) {
    if (std::error_code absent; std::filesystem::equivalent(outputs.path, table, absent))
      refuse_usage("{} is both an input and an output", outputs.path.string());
  }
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
