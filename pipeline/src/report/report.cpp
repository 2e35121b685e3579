// A report as text, as JSON and as a trace.

#include <planeflow/report.hpp>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include <planeflow/detail/sizes.hpp>

#include "config/settings.hpp"
#include "report/steps.hpp"

namespace planeflow {
namespace {

using detail::rounded_size;
using Json = nlohmann::ordered_json;

std::vector<const char*> mode_names(const Report& report) {
  constexpr std::array names{"staged",   "pinned",   "registered", "zero-copy",
                             "resident", "in-place", "device-copy"};
  std::vector<const char*> result;
  result.reserve(report.modes.size());
  for (const Report::Mode mode : report.modes) {
    result.push_back(names.at(static_cast<std::size_t>(mode)));
  }
  return result;
}

/// A job's name is the user's text, and need not be valid UTF-8.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string Report::text() const {
  std::string text = fmt::format(
      "{}: {} items in {} chunks, {} in and {} out, in {:.3g} s\n"
      "  back end  {}, {} lanes: {}\n"
      "  bindings  {}\n",
      name, items, chunks, rounded_size(input_bytes), rounded_size(output_bytes), wall_seconds,
      detail::name_of(backend), lanes, backend_reason, fmt::join(mode_names(*this), ", "));
  const auto out = std::back_inserter(text);
  for (const detail::StepInfo& step : detail::steps) {
    const auto& time = this->*step.time;
    if (!time) continue;
    fmt::format_to(out, "  {:<8}  {:9.3f} ms busy  {:3.0f}%", step.label, time->busy_seconds * 1e3,
                   100 * time->busy_seconds / wall_seconds);
    if (step.step != Step::callback_delay) {
      fmt::format_to(out, "  {:7.2f} GB/s", time->bytes_per_second() / 1e9);
    }
    text += '\n';
  }
  if (disk_bytes) fmt::format_to(out, "  disk      {} read\n", rounded_size(*disk_bytes));
  if (overlap) fmt::format_to(out, "  overlap   {:.0f}%\n", 100 * *overlap);
  if (peak_pinned_bytes && peak_device_bytes) {
    fmt::format_to(out, "  memory    {} pinned, {} on the device", rounded_size(*peak_pinned_bytes),
                   rounded_size(*peak_device_bytes));
    if (registered_bytes) fmt::format_to(out, ", {} registered", rounded_size(*registered_bytes));
    text += '\n';
  }
  if (!advice.empty()) fmt::format_to(out, "  {}\n", advice);
  return text;
}

std::string Report::json() const {
  Json json{{"format_version", 1},
            {"name", name},
            {"backend", detail::name_of(backend)},
            {"backend_reason", backend_reason},
            {"modes", mode_names(*this)},
            {"items", items},
            {"chunks", chunks},
            {"lanes", lanes},
            {"host_threads", host_threads},
            {"chunk_bytes", chunk_bytes},
            {"input_bytes", input_bytes},
            {"output_bytes", output_bytes},
            {"wall_seconds", wall_seconds}};
  for (const detail::StepInfo& step : detail::steps) {
    if (const auto& time = this->*step.time) {
      json[step.key] = {{"busy_seconds", time->busy_seconds},
                        {"total_seconds", time->total_seconds},
                        {"bytes", time->bytes},
                        {"bytes_per_second", time->bytes_per_second()}};
    }
  }
  if (overlap) json["overlap"] = *overlap;
  if (bottleneck) json["bottleneck"] = detail::info(*bottleneck).key;
  if (bottleneck) json["host_memory_bound"] = host_memory_bound;
  if (disk_bytes) json["disk_bytes"] = *disk_bytes;
  if (bottleneck) json["disk_bound"] = disk_bound;
  if (!advice.empty()) json["advice"] = advice;
  if (peak_pinned_bytes) json["peak_pinned_bytes"] = *peak_pinned_bytes;
  if (peak_device_bytes) json["peak_device_bytes"] = *peak_device_bytes;
  if (registered_bytes) json["registered_bytes"] = *registered_bytes;
  return dump(json, 2);
}

std::string Report::trace_json() const {
  // The viewer shows a group for each `pid`, and a row for each `tid`.
  constexpr std::array groups{"GPU", "callbacks", "host"};
  constexpr std::array rows{"lane", "lane", "thread"};
  std::string events = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
  events.reserve(trace.size() * (140 + name.size()));
  const auto out = std::back_inserter(events);
  const std::string job = Json(name).dump(-1, ' ', false, Json::error_handler_t::replace);
  // For each row, when its last slice ended.
  std::map<std::pair<std::size_t, std::size_t>, long> seen;
  for (const Interval& interval : trace) {
    const bool on_host = backend == Backend::host || interval.step == detail::input_step(*this) ||
                         interval.step == Step::drain;
    const bool is_delay = interval.step == Step::callback_delay;
    std::size_t group = is_delay ? 1 : 0;
    if (on_host) group = 2;
    const auto [row, is_new] = seen.try_emplace({group, interval.track}, 0);
    if (is_new) {
      fmt::format_to(out,
                     R"({{"ph":"M","name":"process_name","pid":{0},"args":{{"name":"{2}"}}}},)"
                     "\n"
                     R"({{"ph":"M","name":"thread_name","pid":{0},"tid":{1},)"
                     R"("args":{{"name":"{3} {4}"}}}},)"
                     "\n",
                     group + 1, interval.track + 1, groups.at(group), rows.at(group),
                     interval.track);
    }
    // Slices of one row may not overlap in part, so each starts no earlier than the last ended.
    // In nanoseconds, since whole numbers are much quicker to print.
    const long begin = std::max(std::lround(interval.begin_seconds * 1e9), row->second);
    const long length = std::max(std::lround(interval.end_seconds * 1e9) - begin, 0L);
    row->second = begin + length + 1;
    std::array<char, 256> slice{};
    char* end = fmt::format_to(
        slice.data(),
        FMT_COMPILE(R"({{"ph":"X","name":"{}","pid":{},"tid":{},"ts":{}e-3,"dur":{}e-3,)"
                    R"("args":{{"chunk":{},"bytes":{},"job":)"),
        detail::info(interval.step).label, group + 1, interval.track + 1, begin, length,
        interval.chunk, interval.bytes);
    events.append(slice.data(), end).append(job).append("}},\n");
  }
  if (!trace.empty()) events.erase(events.size() - 2, 1);
  events += "]}\n";
  return events;
}

}  // namespace planeflow
