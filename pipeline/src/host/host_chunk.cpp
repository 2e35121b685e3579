#include "host/host_chunk.hpp"

#include <cstdio>
#include <cstring>
#include <utility>

#include "base/clock.hpp"
#include "base/isolate.hpp"

namespace planeflow::detail {
namespace {

/// On the host, nvcc replaces the body of a `__device__` function with `exit(1)`, and no trait
/// tells that it has. `exit` destroys this for the calling thread, so at least the cause is named.
struct ExitNotice {
  ~ExitNotice() {
    if (stages == 0) return;
    std::fputs(
        "planeflow: a stage on the host has ended the process. A functor that is only __device__ "
        "does that: make it __host__ __device__\n",
        stderr);
  }

  /// Those that run on this thread.
  int stages = 0;
};

class InStage {
 public:
  InStage() { ++notice_.stages; }
  InStage(const InStage&) = delete;
  InStage& operator=(const InStage&) = delete;
  ~InStage() { --notice_.stages; }

 private:
  static inline thread_local ExitNotice notice_{};
};

}  // namespace

template <class Work>
void HostChunkRun::timed(Report::Step step, std::size_t bytes, const Work& work) {
  const Annotation annotation(annotator_, step, job_->report.name, range_.number);
  began_ = now();
  work();
  intervals_.push_back({step, range_.number, 0, began_, now(), bytes});
}

std::byte* HostChunkRun::gather(std::size_t binding) {
  const BoundData& bound = job_->bindings[binding];
  const BindingData& data = job_->data[binding];
  const Slice slice = job_->plan->slice(binding, range_);
  if (slice.buffer_bytes() == 0) return nullptr;
  if (std::byte* own =
          slice.has_edge() ? nullptr : data.store->address(slice.offset, slice.bytes)) {
    if (bound.is_inspected()) data.store->inspect(slice.offset, slice.bytes);
    return own + slice.lead;
  }

  copied_.push_back(binding);
  std::byte* buffer = memory_->arena().take(slice.buffer_bytes());
  if (bound.spec.role == Role::output || bound.spec.role == Role::append) return buffer;
  const auto fill_edge = [&](std::size_t offset, std::span<std::byte> edge) {
    if (data.edges) return data.edges->read(offset, edge);
    std::memset(edge.data(), 0, edge.size());
  };
  timed(job_->spec.input_step, slice.bytes, [&] {
    const auto [before, after] = job_->data.edge_offsets(binding, slice);
    fill_edge(before, {buffer + slice.padding(), slice.edge_before});
    disk_use_.measure(
        [&] { data.store->read(slice.offset, {buffer + slice.data_at(), slice.bytes}); });
    fill_edge(after, {buffer + slice.data_at() + slice.bytes, slice.edge_after});
  });
  return buffer + slice.own_at();
}

RawItems HostChunkRun::gather_columns(std::size_t binding) {
  const BoundData& bound = job_->bindings[binding];
  const BindingData& data = job_->data[binding];
  const Slice slice = job_->plan->slice(binding, range_);
  const ColumnRange columns = job_->plan->columns(binding, range_);
  RawItems items = job_->plan->items(binding, range_, nullptr);
  if (columns.count == 0) return items;
  if (std::byte* in_place = data.is_on_device() ? nullptr : address_of(bound, columns)) {
    items.data = in_place + slice.lead;
    items.pitch = bound.row_pitch();
    return items;
  }

  copied_.push_back(binding);
  std::byte* buffer = memory_->arena().take(slice.buffer_bytes());
  items.data = buffer + slice.own_at();
  if (!bound.is_read()) return items;
  timed(job_->spec.input_step, slice.bytes, [&] {
    disk_use_.measure([&] {
      job_->data.columns(binding, columns)
          ->read(0, {buffer + slice.padding(), slice.bytes_with_edges()});
    });
  });
  return items;
}

void HostChunkRun::drain(std::size_t binding, const RawItems& items) {
  const BindingData& data = job_->data[binding];
  const Slice slice = job_->plan->slice(binding, range_);
  const auto* bytes = static_cast<const std::byte*>(items.data);
  if (job_->spec.options.check) job_->spec.options.check();
  if (items.appended == nullptr) {
    timed(Report::Step::drain, slice.bytes, [&] {
      const BoundData& bound = job_->bindings[binding];
      if (!bound.is_columns()) return data.store->write(slice.offset, {bytes, slice.bytes});
      job_->data.columns(binding, job_->plan->columns(binding, range_))
          ->write(0, {bytes, slice.bytes});
    });
    return;
  }
  timed(Report::Step::drain, *items.appended * job_->bindings[binding].spec.dtype.bytes,
        [&] { data.appended().add(range_.number, bytes, *items.appended, items.element_count); });
}

void HostChunkRun::run(std::size_t lane, std::size_t lanes) {
  memory_->begin_chunk(0);
  std::vector<RawItems> arguments;
  arguments.reserve(job_->bindings.size());
  for (std::size_t binding = 0; binding < job_->bindings.size(); ++binding) {
    RawItems& items = arguments.emplace_back(
        job_->bindings[binding].is_columns() ? gather_columns(binding)
                                             : job_->plan->items(binding, range_, gather(binding)));
    if (job_->bindings[binding].spec.role == Role::append) {
      items.appended = new (memory_->arena().take(sizeof(std::size_t))) std::size_t(0);
    }
  }

  const std::function<void()> end_decoding = [this] {
    const double began = std::exchange(began_, now());
    intervals_.push_back({Report::Step::decode, range_.number, 0, began, began_,
                          job_->plan->slice(0, range_).bytes});
  };
  auto chunk = ChunkAccess::make<HostChunk>(*memory_, job_->stopped, end_decoding);
  job_->describe(chunk, range_);
  chunk.lane = lane;
  chunk.lanes = lanes;
  timed(Report::Step::kernel, job_->plan->payload(range_), [&] {
    isolate([&] {
      const InStage in_stage;
      job_->spec.host_stage(chunk, arguments);
    });
  });

  for (const std::size_t binding : copied_) {
    if (job_->bindings[binding].is_changed() && !job_->stopped) drain(binding, arguments[binding]);
  }
}

void HostChunkRun::report_to(JobState& job) const {
  for (const Report::Interval& interval : intervals_) job.timeline.add_here(interval);
  job.disk_use.add(disk_use_);
  for (const std::size_t binding : copied_) {
    if (!job.bindings[binding].spec.resident) job.report.modes[binding] = Report::Mode::staged;
  }
}

}  // namespace planeflow::detail
