#include "common/stages.hpp"

#include <atomic>
#include <utility>

#include "common/finish.hpp"

namespace planeflow::detail {
namespace {

/// Of a plane whose every part repeats much of the work.
constexpr std::size_t smallest_costly_part = 64 * MiB;

/// What all chunks of one job share.
class PlaneMaker {
 public:
  PlaneMaker(std::shared_ptr<const Transform> transform, std::shared_ptr<const Shapes> shapes,
             std::size_t element_bytes)
      : transform_(std::move(transform)),
        shapes_(std::move(shapes)),
        finish_{.element_bytes = element_bytes, .depth = transform_->depth} {}

  [[nodiscard]] bool converts() const { return finish_.element_bytes != sizeof(float); }
  [[nodiscard]] bool needs_range() const { return finish_.needs_range(); }
  void verify() { flags_.check(); }

  template <class ChunkType>
  void run(const ChunkType& chunk, const StageArguments& raw, Span<std::byte> scratch,
           const std::function<void(const ChunkType&, const Work&)>& compute) {
    const Shape& shape = shapes_->of(chunk.first);
    RawItems floats = raw.bindings[1];
    if (converts()) floats.data = chunk.template scratch<float>(floats.element_count);
    const Items<const float> signals(raw.bindings[0]);
    Finish work = finish_;
    work.planes = Items<float>(floats);
    work.out = raw.bindings[1].data;

    // A part needs the range of its whole plane, which takes a pass of its own, part by part.
    if (needs_range() && work.planes.length(0) < shape.size()) {
      work.range = whole_range(chunk.first, [&] {
        Range range;
        for (std::size_t done = 0; done < shape.size(); done += floats.element_count) {
          const std::size_t length = std::min(floats.element_count, shape.size() - done);
          const Items<float> part(RawItems{floats.data, 1, length, length});
          compute(chunk, {signals, part, done / shape.columns, scratch});
          range.merge(measure(chunk, part));
        }
        return range;
      });
    }
    compute(chunk, {signals, work.planes, raw.part_offset / shape.columns, scratch});
    if (converts() || needs_range()) finish(chunk, work, flags_);
  }

 private:
  struct SharedRange {
    std::mutex finding;
    std::optional<Range> range;
  };

  /// The first lane to ask finds it, and the others wait for that.
  Range whole_range(std::size_t signal, const std::function<Range()>& find) {
    std::unique_lock lock(mutex_);
    SharedRange& shared = ranges_[signal];
    lock = {};
    lock = std::unique_lock(shared.finding);
    if (!shared.range) shared.range = find();
    return *shared.range;
  }

  std::shared_ptr<const Transform> transform_;
  std::shared_ptr<const Shapes> shapes_;
  Finish finish_;
  OverflowFlags flags_;
  std::mutex mutex_;
  std::map<std::size_t, SharedRange> ranges_;
};

}  // namespace

void refuse_float16(std::size_t signal) {
  throw SignalError(Error::Kind::invalid_data, signal,
                    "its plane has a value too large for float16, which ends at 65504; use "
                    "float32, uint8 or decibels");
}

void OverflowFlags::check() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [lane, flag] : flags_) {
    if (const Flag value = std::atomic_ref(*flag).load(); value != 0) refuse_float16(value - 1);
  }
}

Shapes::Shapes(const Transform& transform, const BindingSpec& signals, std::size_t count)
    : signals_(signals, count) {
  // No signal has no length that could be refused.
  if (count == 0) shapes_.push_back({1, 1});
  for (std::size_t signal = 0;
       signal < (signals_.ragged() ? count : std::min<std::size_t>(count, 1)); ++signal) {
    try {
      shapes_.push_back(transform.shape(signals_.length(signal)));
    } catch (const Error& error) {
      throw SignalError(error.kind(), signal, error.what());
    }
  }
}

void add_stages(JobSpec& job, const Config& config,
                const std::shared_ptr<const Transform>& transform,
                const std::shared_ptr<const Shapes>& shapes) {
  if (!transform->on_host && !transform->on_cuda) {
    refuse_parameter(transform->name + " needs CUDA or FFTW, and this build has neither");
  }
  const auto maker = std::make_shared<PlaneMaker>(transform, shapes, job.bindings[1].element_bytes);
  const bool costly = !transform->splits_cheaply || maker->needs_range();
  job.split = {[shapes](std::size_t signal) { return shapes->of(signal).columns; },
               costly ? smallest_costly_part : 0};
  if (transform->on_host) {
    job.host_stage = [maker, transform](const HostChunk& chunk, const StageArguments& raw) {
      maker->run(chunk, raw, {}, transform->on_host);
    };
  }
#if PLANEFLOW_HAS_CUDA
  if (!transform->on_cuda) return;
  const JobSize size{shapes->signals().count(), shapes->signals().longest_bytes() / sizeof(float),
                     config.device_budget.value_or(64 * GiB) / (2 * config.streams)};
  const std::size_t bytes = transform->device_scratch ? transform->device_scratch(size) : 0;
  job.scratch_bytes_per_chunk = bytes;
  job.scratch_bytes_per_element = maker->converts() ? sizeof(float) : 0;
  job.options.scratch_bytes_per_item = maker->needs_range() ? sizeof(Range) : 0;
  job.verify = [maker] { maker->verify(); };
  job.cuda_stage = [maker, transform, bytes](const CudaChunk& chunk, const StageArguments& raw) {
    maker->run(chunk, raw, {chunk.scratch<std::byte>(bytes), bytes}, transform->on_cuda);
  };
#else
  static_cast<void>(config);
#endif
}

}  // namespace planeflow::detail
