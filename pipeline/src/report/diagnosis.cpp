#include "report/diagnosis.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace planeflow::detail {
namespace {

using Step = Report::Step;

/// A step that is busy for this share of the job leaves little to gain elsewhere.
constexpr double saturated = 0.85;
/// The share of the job for which the GPU must have waited for a host step to be blamed.
constexpr double starved = 0.1;
/// Threads that are this busy with copies hold the link back even if the GPU is never idle.
constexpr double threads_saturated = 0.75;
/// Downloads that average less than this share of their best rate are held back by something.
constexpr double slowed = 0.8;
/// A step that waits for this share of its time, and has fetched from a disk, is bound by that.
constexpr double waits_for_disk = 0.3;

Report::StepTime time_of(const Report& report, Step step) {
  return (report.*info(step).time).value_or(Report::StepTime{});
}

template <class Measure>
Step largest(std::initializer_list<Step> among, const Measure& measure) {
  return *std::ranges::max_element(among, {}, measure);
}

/// Whether a step on the host copies between memory and slots, and calls nobody's function.
bool is_plain_copy(Step step, const Circumstances& circumstances) {
  return (step == Step::fill && !circumstances.input_is_produced) ||
         (step == Step::drain && !circumstances.output_is_consumed);
}

/// Whether downloads that never pause are still well below the link's rate, because they share the
/// host's memory with the drain. An upload beside them would explain that too.
bool is_slowed_by_drain(const Report& report, const Circumstances& circumstances) {
  // A copy into device memory counts as a download, and its rate is not the link's.
  if (std::ranges::count(report.modes, Report::Mode::device_copy) > 0) return false;
  const Report::StepTime download = time_of(report, Step::download);
  return is_plain_copy(Step::drain, circumstances) &&
         2 * time_of(report, Step::drain).bytes > download.bytes &&
         10 * time_of(report, Step::upload).bytes < download.bytes &&
         download.bytes_per_second() < slowed * circumstances.best_download_rate;
}

std::string host_advice(Step step, const Circumstances& circumstances) {
  if (step == Step::callback_delay) {
    return "callbacks come late; raise chunk_size, or leave a core free with fewer host_threads";
  }
  if (step == Step::read) return "copying from the page cache sets the pace; only more cores help";
  if (step == Step::decode) {
    return "the host's decoding sets the pace; use more cores, or store plain samples or FLAC, "
           "which a GPU decodes";
  }
  if (!is_plain_copy(step, circumstances)) {
    return step == Step::fill ? "the input's function or file sets the pace"
                              : "the output's function or file sets the pace";
  }
  if (step == Step::drain && circumstances.fresh_output) {
    return "the output is fresh memory; reuse it, or take it from a HostPool, to save the page "
           "faults";
  }
  return "copying through host memory is the limit; bind contiguous pinned memory, such as a "
         "HostPool's, or add host_threads";
}

std::string device_advice(const Report& report, Step step, const IdleTime& idle) {
  const double wall = report.wall_seconds - idle.setting_up;
  if (idle.setting_up > wall) {
    return "most of the time went into setting up; keep the pipeline, or send more in one job";
  }
  if (time_of(report, step).busy_seconds < saturated * wall) {
    if (report.chunks < 4 * report.lanes) {
      return "there are too few chunks to overlap; lower chunk_size, or send more in one job";
    }
    if (report.lanes == 1) return "one stream overlaps nothing; use two streams";
    if (idle.unexplained > starved * wall) {
      return "the GPU idles between launches; raise chunk_size";
    }
    return "upload, kernel and download take turns; try one more stream";
  }
  if (step == Step::decode) return "the copies are hidden; plain samples need less decoding";
  if (step == Step::kernel) return "the copies are hidden; only a faster kernel helps";
  return "the link is full; only fewer bytes help";
}

}  // namespace

void diagnose(Report& report, const IdleTime& idle, const Circumstances& circumstances) {
  if (!report.kernel) return;
  const auto busy = [&](Step step) { return time_of(report, step).busy_seconds; };
  const auto total = [&](Step step) { return time_of(report, step).total_seconds; };
  const auto blame = [&](Step step) { return idle.blamed_on[step]; };
  const Step input = input_step(report);
  const Step stage = report.read ? largest({Step::kernel, Step::decode}, total) : Step::kernel;

  Step bound = largest({stage, input, Step::drain}, total);
  std::string advice = "the stage runs on the host; only more cores or a GPU help";
  if (report.backend == Backend::cuda) {
    bound = largest({stage, Step::download, Step::upload}, busy);
    advice = device_advice(report, bound, idle);
    const double wall = report.wall_seconds - idle.setting_up;
    const Step awaited = largest({Step::drain, input, Step::callback_delay}, blame);
    const double copying = total(input) + total(Step::drain);
    if (busy(bound) < saturated * wall) {
      if (blame(awaited) > std::max(starved * wall, idle.unexplained)) {
        bound = awaited;
      } else if (copying > threads_saturated * wall * static_cast<double>(report.host_threads)) {
        bound = largest({Step::drain, input}, total);
      }
    } else if (bound == Step::download && is_slowed_by_drain(report, circumstances)) {
      bound = Step::drain;
    }
  }
  if (bound == input || bound == Step::drain || bound == Step::callback_delay) {
    advice = host_advice(bound, circumstances);
  }
  const DiskUse& disk = circumstances.disk;
  if (disk.bytes > 0) report.disk_bytes = disk.bytes;
  report.disk_bound = bound == input && disk.bytes > time_of(report, input).bytes / 20 &&
                      disk.waiting_seconds > waits_for_disk * total(input);
  if (report.disk_bound) advice = "the disk is the limit; only a faster one or smaller files help";
  report.bottleneck = bound;
  report.host_memory_bound = is_plain_copy(bound, circumstances) && !report.disk_bound;
  report.advice = info(bound).label + ("-bound: " + advice);
}

}  // namespace planeflow::detail
