#include "run_steps.hpp"

#include <algorithm>
#include <sstream>

#include <planeflow/detail/escape.hpp>
#include <planeflow/detail/file.hpp>

#include "ranks/collective.hpp"
#include "ranks/shares.hpp"
#include "refuse.hpp"
#include "resume/parameters.hpp"

namespace planeflow::datasets {
namespace {

/// How often the ranks hear of each other, and the caller of their progress.
constexpr std::chrono::milliseconds progress_interval(100);

}  // namespace

Config config_of_run(const Outputs& outputs, const RunOptions& options, Ranks& ranks) {
  Config config =
      ranks.size() > 1 ? detail::config_for_rank(options.config, ranks) : options.config;
  // So that the report that was asked for has its steps, however small the job.
  config.profile = config.profile || !outputs.report.empty();
  return config;
}

void plan_on_all_ranks(Ranks& ranks, const Outputs& outputs,
                       const std::function<const Planes&()>& plan) {
  const std::vector<std::string> views = gather_results(ranks, [&] {
    const Planes& planes = plan();
    return ranks.size() > 1 ? detail::digest(record_of(planes).text() + outputs.path.native()) : "";
  });
  if (std::ranges::count(views, views[0]) != std::ssize(views))
    refuse_data("the ranks do not all see the same inputs, parameters and output");
}

std::vector<std::string> gather_lists(Ranks& ranks, const std::vector<std::string>& own) {
  std::string message;
  for (const std::string& text : own) message += detail::escaped(text) + '\0';
  std::vector<std::string> all;
  for (const std::string& each : ranks.gather(message)) {
    std::istringstream texts(each);
    for (std::string text; std::getline(texts, text, '\0');) all.push_back(detail::unescaped(text));
  }
  return all;
}

void tell_progress(const RunOptions& options, double share) {
  if (options.progress && !options.progress(share))
    throw Error(Error::Kind::cancelled, "interrupted");
}

void tell_warnings(const RunOptions& options, const std::vector<Notice>& notices,
                   Summary& summary) {
  for (const std::string& sentence : grouped(notices)) {
    if (std::ranges::count(summary.warnings, sentence) > 0) continue;
    summary.warnings.push_back(sentence);
    if (options.warn) options.warn(sentence);
  }
}

void tell_warnings_of_ranks(Ranks& ranks, const RunOptions& options, const std::vector<Notice>& own,
                            Summary& summary) {
  std::vector<Notice> notices;
  for (std::string& text : gather_lists(ranks, grouped(own))) notices.push_back({std::move(text)});
  on_first_rank(ranks, [&] { return tell_warnings(options, notices, summary), std::string(); });
}

void watch_ranks(Ranks& ranks, const RunOptions& options, const WorkUntil& work_until) {
  for (double share = 0;;) {
    // Each rank gives its progress, or nothing once its work has ended.
    const std::vector<std::string> states = gather_results(ranks, [&] {
      tell_progress(options, share);
      const std::optional<double> own =
          work_until(std::chrono::steady_clock::now() + progress_interval);
      return own ? fmt::to_string(static_cast<int>(1e6 * *own)) : "";
    });
    if (std::ranges::all_of(states, &std::string::empty)) return;
    share = 0;
    for (const std::string& state : states)
      share += (state.empty() ? 1 : std::stoi(state) / 1e6) / static_cast<double>(states.size());
  }
}

void summarize(const Planes& planes, const Ranks& ranks, Summary& summary) {
  summary.dtype = planes.dtype();
  if (!planes.first_of_another_shape()) summary.shape = planes.shape(0);
  summary.planes = planes.count();
  summary.are_signals = !planes.chain().has_transform();
  if (planes.catalog().inputs().stack_channels) summary.stacked_channels = planes.channels(0);
  summary.bytes = planes.total_bytes();
  summary.ranks = ranks.size();
  summary.passed_over = planes.catalog().passed_over_paths();
  summary.skipped = planes.catalog().skipped();
  if (const Events* events = planes.events()) summary.events_beyond_end = events->beyond_end;
  summary.share_left_out = planes.share_left_out();
  if (const TimelineColumns* columns = planes.columns())
    summary.timeline = columns->timeline().describe();
}

}  // namespace planeflow::datasets
