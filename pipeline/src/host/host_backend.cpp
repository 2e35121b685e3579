#include "host/host_backend.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "base/clock.hpp"
#include "base/isolate.hpp"
#include "jobs/resident.hpp"

namespace planeflow::detail {

class HostBackend::HostJob final : public Execution {
 public:
  HostJob(HostBackend& backend, JobState& job)
      : backend_(&backend), job_(&job), next_(job.plan->first_chunk()) {}

  void advance() override {
    if (!std::exchange(listed_, true)) backend_->jobs_.push_front(this);
    while (!flights_.empty() && flights_.front().finished) {
      job_->retire(flights_.front().range, flights_.front().began);
      flights_.pop_front();
    }
    if (!job_->settled && flights_.empty() && (job_->failure || !next_)) {
      backend_->jobs_.remove(this);
      backend_->dispatcher_->settle(*job_);
    }
    backend_->advance();
  }

  /// Posts the next chunk, if there is one that may start.
  bool start_on(std::size_t lane) {
    // The window bounds what an in-order `consume` has to hold back.
    if (job_->failure || !next_ || flights_.size() >= 4 * backend_->lanes_.size()) return false;
    if (!flights_.empty() && job_->plan->is_at_barrier(*next_)) return false;
    Flight& flight = flights_.emplace_back(Flight{*next_, now()});
    next_ = job_->plan->chunk_after(flight.range);
    backend_->dispatcher_->post(*job_, [this, &flight, lane](Lock& lock) {
      if (!job_->failure) {
        Outcome outcome;
        job_->fail(unlocked(lock, flight.range.number, [&] { run(flight.range, lane, outcome); }));
        for (const Report::Interval& interval : outcome.intervals)
          job_->timeline.add_here(interval);
        for (const std::size_t index : outcome.copied) {
          job_->report.modes[index] = Report::Mode::staged;
        }
      }
      flight.finished = true;
      backend_->lane_busy_[lane] = false;
    });
    return true;
  }

 private:
  struct Flight {
    ChunkRange range;
    double began = 0;
    bool finished = false;
  };

  struct Outcome {
    std::vector<Report::Interval> intervals;
    /// The bindings that could not be used in place.
    std::vector<std::size_t> copied;
  };

  template <class Work>
  void timed(Report::Step step, const ChunkRange& range, std::size_t bytes, Outcome& outcome,
             const Work& work) const {
    const Annotation annotation(backend_->dispatcher_->annotator(), step, job_->report.name,
                                range.number);
    const double begin = now();
    work();
    outcome.intervals.push_back({step, range.number, 0, begin, now(), bytes});
  }

  /// The address of the binding's first own element, with an input's data in place.
  std::byte* gather(std::size_t index, const ChunkRange& range, LaneMemory& lane,
                    Outcome& outcome) const {
    const BoundData& binding = job_->bindings[index];
    if (const auto* resident = binding.place<place::Resident>())
      return resident->data->on_host.data();
    Store& store = *job_->stores[index];
    const Window window = job_->plan->window(index, range);
    const bool has_zeros = window.zeros_before + window.zeros_after > 0;
    std::byte* data = has_zeros ? nullptr : store.address(window.offset, window.bytes);
    if (data == nullptr) {
      if (window.buffer_bytes() == 0) return nullptr;
      outcome.copied.push_back(index);
      data = lane.arena().take(window.buffer_bytes()) + window.data_at();
      std::memset(data - window.zeros_before, 0, window.zeros_before);
      std::memset(data + window.bytes, 0, window.zeros_after);
      if (binding.is_read() && window.bytes > 0) {
        timed(Report::Step::fill, range, window.bytes, outcome,
              [&] { store.read(window.offset, {data, window.bytes}); });
      }
    } else {
      store.inspect(window.offset, window.bytes);
    }
    return data + (window.lead - window.zeros_before);
  }

  void run(const ChunkRange& range, std::size_t lane_index, Outcome& outcome) const {
    LaneMemory& lane = backend_->lanes_[lane_index];
    lane.begin_chunk(0);
    std::vector<RawItems> arguments;
    arguments.reserve(job_->bindings.size());
    for (std::size_t index = 0; index < job_->bindings.size(); ++index) {
      arguments.push_back(job_->plan->items(index, range, gather(index, range, lane, outcome)));
    }

    auto chunk = ChunkAccess::make<HostChunk>(lane, job_->stopped);
    job_->describe(chunk, range);
    chunk.lane = lane_index;
    chunk.lanes = backend_->lanes_.size();
    timed(Report::Step::kernel, range, job_->plan->payload(range), outcome,
          [&] { isolate([&] { job_->spec.host_stage(chunk, arguments); }); });

    if (job_->stopped) return;
    for (const std::size_t index : outcome.copied) {
      if (!job_->bindings[index].is_written()) continue;
      const Window window = job_->plan->window(index, range);
      const auto* data = static_cast<const std::byte*>(arguments[index].data);
      timed(Report::Step::drain, range, window.bytes, outcome, [&] {
        if (job_->spec.options.check) job_->spec.options.check();
        job_->stores[index]->write(window.offset, {data, window.bytes});
      });
    }
  }

  HostBackend* backend_;
  JobState* job_;
  bool listed_ = false;
  std::optional<ChunkRange> next_;
  std::deque<Flight> flights_;
};

HostBackend::HostBackend(Dispatcher& dispatcher, const Config& config, std::size_t threads)
    : dispatcher_(&dispatcher), chunk_size_(config.chunk_size), lane_busy_(threads) {
  for (std::size_t lane = 0; lane < threads; ++lane) lanes_.emplace_back(map_pages, [] {});
}

void HostBackend::prepare(JobState& job) {
  // A few chunks for each thread even the load out, and small ones stay in its cache.
  const std::size_t chunk_bytes =
      chunk_size_.value_or(std::clamp(job.total_bytes() / (4 * lanes_.size()), 16 * KiB, 4 * MiB));
  job.make_plan({.chunk_bytes = chunk_bytes, .lanes = lanes_.size()});
  job.open_stores(std::numeric_limits<std::size_t>::max());
  job.solo = !job.submitted && job.plan->chunks() == 1 && job.total_bytes() <= 16 * KiB;
  job.report.lanes = lanes_.size();
  for (const BoundData& binding : job.bindings) {
    job.report.modes.push_back(binding.place<place::Resident>() ? Report::Mode::resident
                                                                : Report::Mode::in_place);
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
