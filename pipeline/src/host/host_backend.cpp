#include "host/host_backend.hpp"

#include <algorithm>
#include <cstdint>

#include <planeflow/machine.hpp>

#include "base/clock.hpp"
#include "host/host_chunk.hpp"

namespace planeflow::detail {
namespace {

/// A few chunks for each thread even the load out, and small ones stay in its cache.
constexpr std::size_t chunks_per_thread = 4;
constexpr std::size_t smallest_chunk = 16 * KiB;
constexpr std::size_t largest_chunk = 4 * MiB;
/// A chunk is at least so many times what it moves besides its own items.
constexpr std::size_t host_payload_per_overhead = 4;
/// A job's partial results may hold one in so many of the machine's bytes.
constexpr std::size_t memory_per_partial_byte = 8;

/// The most chunks in flight. That bounds what an in-order `consume` has to hold back, and the
/// partial results: a chunk has its own, and a copy while it waits for its turn.
std::size_t host_window(const JobState& job, std::size_t lanes) {
  if (job.has(Role::carry)) return 1;
  const std::size_t partial = partial_bytes(job.bindings);
  if (partial <= largest_chunk) return chunks_per_thread * lanes;
  return std::clamp<std::size_t>(planeflow::usable_memory() / memory_per_partial_byte / partial, 1,
                                 lanes);
}

}  // namespace

class HostBackend::HostJob final : public Execution {
 public:
  HostJob(HostBackend& backend, JobState& job)
      : backend_(&backend), job_(&job), window_(host_window(job, backend.lanes_.size())) {}

  void advance() noexcept override {
    backend_->jobs_.splice(backend_->jobs_.begin(), entry_);
    while (!flights_.empty() && flights_.front().finished) {
      job_->retire(flights_.front().range, flights_.front().began);
      flights_.pop_front();
    }
    if (flights_.empty() && job_->has_no_more_chunks()) {
      backend_->jobs_.remove(this);
      backend_->dispatcher_->settle(*job_);
    }
    backend_->advance();
  }

  /// Posts the next chunk, if there is one that may start.
  bool start_on(std::size_t lane) noexcept {
    bool started = false;
    job_->guarded([&] {
      const auto range = flights_.size() < window_ ? job_->next_chunk() : std::nullopt;
      if (!range) return;
      // It counts as finished unless its task is posted.
      Flight& flight = flights_.emplace_back(Flight{*range, now(), true});
      job_->take(*range);
      backend_->dispatcher_->post(*job_,
                                  [this, &flight, lane](Lock& lock) { run(flight, lane, lock); });
      flight.finished = false;
      started = true;
    });
    return started;
  }

 private:
  struct Flight {
    ChunkRange range;
    double began = 0;
    bool finished = false;
  };

  void run(Flight& flight, std::size_t lane, Lock& lock) {
    if (!job_->failure) {
      HostChunkRun chunk(*job_, flight.range, backend_->lanes_[lane],
                         backend_->dispatcher_->annotator());
      job_->fail(
          unlocked(lock, flight.range.number, [&] { chunk.run(lane, backend_->lanes_.size()); }));
      job_->guarded([&] { chunk.report_to(*job_); });
    }
    flight.finished = true;
    backend_->lane_busy_[lane] = false;
  }

  HostBackend* backend_;
  JobState* job_;
  std::size_t window_;
  /// Its entry in the back end's list, until it is there.
  std::list<HostJob*> entry_{this};
  std::deque<Flight> flights_;
};

HostBackend::HostBackend(Dispatcher& dispatcher, const Config& config, std::size_t threads)
    : dispatcher_(&dispatcher), chunk_size_(config.chunk_size), lane_busy_(threads) {
  for (std::size_t lane = 0; lane < threads; ++lane) lanes_.emplace_back(map_pages, [] {});
}

void HostBackend::prepare(JobState& job, Device* device) {
  try {
    job.data.locate(device);
    const JobOptions& options = job.spec.options;
    if (device != nullptr && (options.after != nullptr || options.follows_default_stream)) {
      std::shared_ptr<Event> end = device->mark(options.after, job.spec.per_thread_stream);
      if (end) job.earlier_work.push_back(std::move(end));
    }
  } catch (const EngineError&) {
    // A broken context must not stop a job that never asked for it.
    if (job.spec.options.after != nullptr) throw;
    for (std::size_t index = 0; index < job.bindings.size(); ++index) {
      if (job.data[index].is_on_device()) throw;
    }
    job.data.locate(nullptr);
  }
  // Each chunk pays for a whole partial result, so large ones make for few chunks.
  const std::size_t even_share =
      std::max(job.expected_bytes / (chunks_per_thread * lanes_.size()),
               std::min(divide_up(job.expected_bytes, lanes_.size()),
                        host_payload_per_overhead * partial_bytes(job.bindings)));
  const std::size_t largest =
      std::max(largest_chunk, host_payload_per_overhead * overhead_bytes(job.bindings));
  job.make_plan(
      {.chunk_bytes = chunk_size_.value_or(std::clamp(even_share, smallest_chunk, largest)),
       .lanes = lanes_.size()});
  job.open_stores(SIZE_MAX, false);
  job.polled = !job.submitted && job.plan->chunks() == 1 && job.expected_bytes <= smallest_chunk;
  job.report.lanes = lanes_.size();
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const auto mode = job.data[index].packed ? Report::Mode::staged : Report::Mode::in_place;
    job.report.modes.push_back(job.bindings[index].spec.resident ? Report::Mode::resident : mode);
  }
  job.execution = std::make_unique<HostJob>(*this, job);
}

void HostBackend::advance() {
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (lane_busy_[lane]) continue;
    const auto started =
        std::ranges::find_if(jobs_, [lane](HostJob* job) { return job->start_on(lane); });
    if (started == jobs_.end()) return;
    lane_busy_[lane] = true;
    jobs_.splice(jobs_.end(), jobs_, started);
  }
}

}  // namespace planeflow::detail
