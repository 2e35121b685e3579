// What bounds a job, and what helps. Each piece of advice has a row in the benchmark's case
// `advice`, where following it pays. Where none is known to help, the report only names the limit.

#include "report/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/machine.hpp>

#include "plan/plan.hpp"

namespace planeflow::detail {
namespace {

using Step = Report::Step;

/// A step that is busy for this share of the job leaves little to gain elsewhere.
constexpr double saturated = 0.85;
/// The share of the job for which the GPU must have waited for a host step to be blamed.
constexpr double starved = 0.1;
/// Threads that are this busy with copies hold the link back even if the GPU is never idle.
constexpr double threads_saturated = 0.75;
/// Copies that average less than this share of their best rate are held back by something.
constexpr double slowed = 0.8;
/// An input step that is busy for this share of the uploads' time only just keeps up, and slows
/// them.
constexpr double close_behind = 0.8;
/// A step that waits for this share of its time, and has fetched from a disk, is bound by that.
constexpr double waits_for_disk = 0.3;
/// A thread that copies fewer bytes a second waits for something other than memory.
constexpr double slowest_copy = 0.4e9;
/// A chunk that is smaller and quicker than these spends much of its time on launches.
constexpr std::size_t short_chunk_bytes = MiB;
constexpr double short_chunk_seconds = 200e-6;
/// No automatic chunk of plain items is larger.
constexpr std::size_t long_chunk_bytes = 64 * MiB;
/// With fewer chunks on each lane, the job's start and end count.
constexpr std::size_t enough_chunks = 4;
/// Fewer threads than this leave most of a large GPU idle.
constexpr std::size_t few_gpu_threads = 32 * KiB;

template <class Measure>
Step largest(std::initializer_list<Step> among, const Measure& measure) {
  return *std::ranges::max_element(among, {}, measure);
}

class Diagnosis {
 public:
  Diagnosis(const Report& report, const IdleTime& idle, const Circumstances& circumstances)
      : report_(&report),
        idle_(&idle),
        job_(&circumstances),
        input_(input_step(report)),
        wall_(report.wall_seconds - idle.setting_up),
        bound_(find_bound()) {}

  [[nodiscard]] Step bound() const { return bound_; }

  [[nodiscard]] bool is_disk_bound() const {
    return bound_ == input_ && job_->disk.bytes > bytes(input_) / 20 &&
           job_->disk.waiting_seconds > waits_for_disk * total(input_);
  }

  [[nodiscard]] bool is_host_memory_bound() const {
    return is_plain_copy(bound_) && !is_disk_bound() && !is_too_slow_for_memory();
  }

  [[nodiscard]] std::string advice() const {
    if (is_disk_bound()) return "the disk is the limit";
    if (is_held_by_partials()) {
      return "each chunk's partial result goes to the host; one GPU combines them itself if "
             "combine is a __host__ __device__ lambda that captures nothing";
    }
    if (report_->backend == Backend::host) {
      return is_on_host(bound_) ? host_advice() : "the stage's work on the host sets the pace";
    }
    if (!is_on_host(bound_) || bound_ == Step::callback_delay || is_host_memory_bound()) {
      if (const char* text = config_advice()) return text;
    }
    return is_on_host(bound_) ? host_advice() : device_advice();
  }

 private:
  [[nodiscard]] Report::StepTime time(Step step) const {
    return (report_->*info(step).time).value_or(Report::StepTime{});
  }
  [[nodiscard]] double busy(Step step) const { return time(step).busy_seconds; }
  [[nodiscard]] double total(Step step) const { return time(step).total_seconds; }
  [[nodiscard]] std::size_t bytes(Step step) const { return time(step).bytes; }
  [[nodiscard]] bool is_saturated(Step step) const { return busy(step) >= saturated * wall_; }
  [[nodiscard]] bool is_on_host(Step step) const {
    return step == input_ || step == Step::drain || step == Step::callback_delay;
  }

  /// Whether a fill or a drain is mostly the resetting or the combining of partial results.
  [[nodiscard]] bool is_mostly_partials(Step step) const {
    const std::size_t own = step == Step::drain ? report_->output_bytes : report_->input_bytes;
    return job_->partial_bytes > 0 && bytes(step) > 2 * own;
  }

  /// Whether a job that its stage does not bound sends more down as large partial results than it
  /// has as input.
  [[nodiscard]] bool is_held_by_partials() const {
    const std::size_t all = job_->partial_bytes * report_->chunks;
    return report_->backend == Backend::cuda && job_->partial_bytes >= large_partial_bytes &&
           report_->chunks > report_->lanes / 2 && report_->chunks > 1 &&
           bytes(Step::download) >= all && is_mostly_partials(Step::drain) &&
           all > report_->input_bytes && !is_saturated(Step::kernel);
  }

  /// Whether a step on the host copies between memory and slots, and calls nobody's function.
  [[nodiscard]] bool is_plain_copy(Step step) const {
    if (is_mostly_partials(step)) return false;
    return (step == Step::fill && !job_->input_is_produced) ||
           (step == Step::drain && !job_->output_is_consumed);
  }

  /// Whether most of the uploads, or of the downloads, go with such a copy.
  [[nodiscard]] bool is_staged(Step link) const {
    const Step copy = link == Step::upload ? Step::fill : Step::drain;
    return is_plain_copy(copy) && 2 * bytes(copy) > bytes(link);
  }

  [[nodiscard]] bool is_one_way(Step link) const {
    return 10 * bytes(link == Step::upload ? Step::download : Step::upload) < bytes(link);
  }

  /// Whether copies that never pause are still well below the link's rate, because they share the
  /// host's memory with their staging. Copies the other way would explain that too.
  [[nodiscard]] bool is_slowed_by_staging(Step link) const {
    // A copy within device memory counts as one across the link, and has another rate.
    return std::ranges::count(report_->modes, Report::Mode::device_copy) == 0 && is_staged(link) &&
           is_one_way(link) && time(link).bytes_per_second() < slowed * job_->best_rate[link];
  }

  /// A kernel that leaves most of the GPU idle looks just as busy as one that fills it.
  [[nodiscard]] bool may_lack_threads() const {
    return bound_ == Step::kernel && job_->items_per_chunk > 0 &&
           job_->items_per_chunk < few_gpu_threads;
  }

  /// Not every file system counts what a page fault fetches.
  [[nodiscard]] bool is_too_slow_for_memory() const {
    return !(bound_ == Step::drain && job_->fresh_output) && bytes(bound_) >= 16 * MiB &&
           static_cast<double>(bytes(bound_)) < slowest_copy * total(bound_);
  }

  [[nodiscard]] Step find_bound() const {
    const auto by_total = [this](Step step) { return total(step); };
    const Step stage =
        report_->read ? largest({Step::kernel, Step::decode}, by_total) : Step::kernel;
    if (report_->backend == Backend::host) return largest({stage, input_, Step::drain}, by_total);

    const Step busiest =
        largest({stage, Step::download, Step::upload}, [this](Step step) { return busy(step); });
    if (is_saturated(busiest)) {
      if (busiest == stage || !is_slowed_by_staging(busiest)) return busiest;
      return busiest == Step::upload ? Step::fill : Step::drain;
    }
    const auto blame = [this](Step step) { return idle_->blamed_on[step]; };
    const Step awaited = largest({Step::drain, input_, Step::callback_delay}, blame);
    // A job without slots to drain is polled for, and waits for no callback.
    const bool is_awaited = awaited != Step::callback_delay || report_->drain;
    if (is_awaited && blame(awaited) > std::max(starved * wall_, idle_->unexplained))
      return awaited;
    const double thread_seconds = wall_ * static_cast<double>(report_->host_threads);
    if (total(input_) + total(Step::drain) > threads_saturated * thread_seconds) {
      return largest({Step::drain, input_}, by_total);
    }
    return busiest;
  }

  /// Null unless a setting holds a job on a GPU back.
  [[nodiscard]] const char* config_advice() const {
    const Report& report = *report_;
    const auto lanes = static_cast<double>(report.lanes);
    if (report.registered_bytes > 0U && idle_->setting_up > starved * report.wall_seconds) {
      return "each job pins its memory anew; hold a Registration on it";
    }
    if (job_->chunks_are_limited && report.chunks >= enough_chunks * report.lanes &&
        report.chunk_bytes < short_chunk_bytes &&
        wall_ < short_chunk_seconds * static_cast<double>(report.chunks)) {
      return "launches take much of such small chunks' time; raise chunk_size or max_items";
    }
    if (!is_on_host(bound_) && is_saturated(bound_)) return nullptr;
    if (job_->chunk_size_is_set && report.chunk_bytes > long_chunk_bytes &&
        report.chunks < enough_chunks * report.lanes && report.items > 2 * report.chunks &&
        !may_lack_threads()) {
      return "there are too few chunks to overlap; set chunk_size to auto";
    }
    const double on_lanes = total(Step::upload) + total(Step::kernel) + total(Step::download) +
                            (report.read ? total(Step::decode) : 0);
    // Beside staging, a third stream only adds to the load on the host's memory.
    const std::size_t most_lanes = is_staged(Step::upload) || is_staged(Step::download) ? 1 : 2;
    if (job_->streams_are_set && report.lanes <= most_lanes && !is_on_host(bound_) &&
        report.chunks >= enough_chunks * report.lanes && on_lanes > saturated * wall_ * lanes) {
      return "upload, kernel and download take turns; set streams to auto";
    }
    return nullptr;
  }

  [[nodiscard]] std::string host_advice() const {
    if (bound_ == Step::callback_delay) return "the GPU waits for callbacks that come late";
    if (bound_ == Step::read) return "copying from the page cache sets the pace";
    if (bound_ == Step::decode) return "the host's decoding sets the pace";
    if (is_mostly_partials(bound_)) return "the host's work on the partial results sets the pace";
    const char* side = bound_ == Step::fill ? "input" : "output";
    if (!is_plain_copy(bound_)) return fmt::format("the {}'s function or file sets the pace", side);
    if (is_too_slow_for_memory()) {
      return fmt::format("the {} is far slower than memory, as a mapped file is, or tiny items",
                         side);
    }
    if (report_->backend == Backend::host) return fmt::format("copying the {} sets the pace", side);
    if (job_->threads_are_set && 2 * report_->host_threads <= planeflow::usable_threads()) {
      return "too few threads copy; set host_threads to auto";
    }
    if (bound_ == Step::drain && job_->fresh_output) {
      return "the output is fresh memory; take it from a HostPool to save the page faults";
    }
    return "copying through host memory is the limit; bind contiguous pinned memory";
  }

  [[nodiscard]] std::string device_advice() const {
    if (idle_->setting_up > wall_) {
      return "most of the time passed before the first chunk, in setting up or behind earlier work";
    }
    if (bound_ == Step::upload || bound_ == Step::download) {
      const bool is_close = bound_ == Step::upload && busy(input_) > close_behind * busy(bound_);
      const bool both_ways = is_staged(Step::download) && !is_one_way(bound_);
      if (is_staged(Step::upload) && (is_close || both_ways) &&
          report_->chunks >= enough_chunks * report_->lanes) {
        return "the link shares the host's memory with the staging; bind contiguous pinned memory";
      }
      if (is_close && input_ == Step::read) return "reading the files takes as long as the link";
      if (is_saturated(bound_)) return "the link is busy throughout; send fewer bytes";
    }
    if (!is_saturated(bound_)) return "no step is busy throughout, and this one is the busiest";
    if (may_lack_threads() && report_->chunks > 1) {
      return fmt::format(
          "the copies are hidden; if the kernel has only a thread for each of a chunk's {} items, "
          "raise chunk_size",
          job_->items_per_chunk);
    }
    return "the copies are hidden behind the stage";
  }

  const Report* report_;
  const IdleTime* idle_;
  const Circumstances* job_;
  Step input_;
  /// From the first step on.
  double wall_;
  Step bound_;
};

}  // namespace

void diagnose(Report& report, const IdleTime& idle, const Circumstances& circumstances) {
  if (!report.kernel) return;
  const Diagnosis diagnosis(report, idle, circumstances);
  if (circumstances.disk.bytes > 0) report.disk_bytes = circumstances.disk.bytes;
  report.bottleneck = diagnosis.bound();
  report.disk_bound = diagnosis.is_disk_bound();
  report.host_memory_bound = diagnosis.is_host_memory_bound();
  report.advice = info(diagnosis.bound()).label + ("-bound: " + diagnosis.advice());
}

}  // namespace planeflow::detail
