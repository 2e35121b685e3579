// `planeflow tune`: the tuner on a sample of the input, from memory into memory.

#include <planeflow/tune.hpp>

#include "cli/failure.hpp"
#include "cli/task.hpp"
#include "clock.hpp"
#include "io/file.hpp"
#include "plan/layout.hpp"
#include "settings.hpp"

namespace planeflow::cli {
namespace {

/// A sample grows until a run on it takes so long, or until it has so many bytes.
constexpr double sample_seconds = 0.03;
constexpr std::size_t largest_sample = 2 * detail::GiB;

/// Signals from all over the input, decoded, and room for their planes.
class Sample {
 public:
  Sample(const Task& task, std::size_t count) : task_(&task) {
    for (std::size_t i = 0; i < count; ++i) chosen_.push_back(i * task.count() / count);
    const auto in_memory = [](detail::BindingSpec& spec, HostArray<std::byte>& memory) {
      const detail::Layout layout(spec, spec.lengths.value_or(std::vector<std::size_t>()).size());
      if (layout.total_bytes() > 4 * largest_sample) {
        refuse_data("a sample of {} is too large to tune on; cut the signals with --length",
                    detail::rounded_size(layout.total_bytes()));
      }
      memory = HostArray<std::byte>(layout.total_bytes());
      if (spec.open) std::exchange(spec.open, {})()->read(0, memory);
      for (std::size_t i = 0; i < layout.count(); ++i)
        spec.pointers.push_back(&memory[layout.offset(i)]);
      // Equal items are bound as one range, which every transfer mode can serve.
      if (layout.ragged()) return;
      spec = {.role = spec.role,
              .element_bytes = spec.element_bytes,
              .count = layout.count(),
              .item_length = layout.length(0),
              .base = memory.data()};
    };
    in_memory(planes_ = task.planes(chosen_), plane_memory_);
    in_memory(signals_ = task.catalog.bind(chosen_), signal_memory_);
  }

  [[nodiscard]] std::size_t count() const { return chosen_.size(); }
  [[nodiscard]] std::size_t bytes() const { return signal_memory_.size() + plane_memory_.size(); }

  Report run(Pipeline& pipeline) const {
    Report report;
    task_->naming_sources(chosen_, [&] {
      report =
          detail::PipelineAccess::run(pipeline, task_->job(pipeline.config(), signals_, planes_));
    });
    return report;
  }

 private:
  const Task* task_;
  std::vector<std::size_t> chosen_;
  HostArray<std::byte> signal_memory_;
  HostArray<std::byte> plane_memory_;
  detail::BindingSpec signals_;
  detail::BindingSpec planes_;
};

std::string describe(const Config& config) {
  std::string text;
  for (const detail::Setting& setting : detail::settings()) {
    for (const std::string_view key : {"streams", "chunk_size", "host_threads", "transfer"}) {
      if (setting.key == key)
        text += fmt::format("{} {:<{}}  ", key, setting.print(config), key == "streams" ? 1 : 10);
    }
  }
  return text;
}

}  // namespace

void run_tuner(const Request& request, double seconds) {
  const double deadline = detail::now() + seconds;
  const Task task(request, {request.output});
  const auto if_exists = request.force ? detail::IfExists::replace : detail::IfExists::refuse;
  if (!request.force && std::filesystem::is_regular_file(request.output)) {
    refuse_output("{} exists; --force replaces it", request.output.string());
  }
  static_cast<void>(detail::PendingFile(request.output, if_exists));

  Sample sample(task, 1);
  Report report;
  for (Pipeline pipeline(request.config);;
       sample = Sample(task, std::min(task.count(), 2 * sample.count()))) {
    sample.run(pipeline);
    report = sample.run(pipeline);
    if (sample.count() == task.count() || report.wall_seconds > sample_seconds ||
        2 * sample.bytes() > largest_sample)
      break;
  }

  std::string log;
  const auto say = [&](const std::string& line) {
    fmt::print(stderr, "{}\n", line);
    log += line + '\n';
  };
  say(fmt::format("Tuned for {} on {} of {}, {} in memory; back end {}: {}", request.command.name,
                  sample.count(), counted(task.count(), "signal"),
                  detail::rounded_size(sample.bytes()), detail::name_of(report.backend),
                  report.backend_reason));
  const Config best = tune(
      request.config, [&](Pipeline& pipeline) { sample.run(pipeline); },
      std::chrono::duration<double>(deadline - detail::now()),
      [&](const Trial& trial) {
        say(fmt::format("{} {}{:9.3f} ms", trial.confirms ? "again" : "tried",
                        describe(trial.config), trial.seconds * 1e3));
      });
  say(best == request.config ? "Nothing beat the starting config by more than the noise."
                             : "chose " + describe(best));
  detail::PendingFile file(request.output, if_exists);
  file.write_text(detail::to_toml(best, log));
  file.commit();
}

}  // namespace planeflow::cli
