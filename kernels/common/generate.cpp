#include <planeflow/generate.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "common/transform.hpp"
#include "plan/bindings.hpp"

namespace planeflow::detail {
namespace {

/// The lengths of a job's signals and the shapes of their planes.
class Shapes {
 public:
  Shapes(const Transform& transform, const BindingSpec& signals, std::size_t count)
      : signals_(signals, count) {
    for (std::size_t signal = 0; signal < (signals_.ragged() ? count : 1); ++signal) {
      try {
        shapes_.push_back(transform.shape(signals_.length(signal)));
      } catch (const Error& error) {
        throw SignalError(error.kind(), signal, error.what());
      }
    }
  }

  [[nodiscard]] const Layout& signals() const { return signals_; }
  [[nodiscard]] const Shape& of(std::size_t signal) const {
    return shapes_[signals_.ragged() ? signal : 0];
  }

 private:
  Layout signals_;
  std::vector<Shape> shapes_;
};

/// Cuts a range of plain values into planes.
void divide(BindingSpec& planes, const Shapes& shapes, std::size_t capacity) {
  const std::size_t count = shapes.signals().count();
  std::size_t total = 0;
  if (shapes.signals().ragged()) {
    auto& lengths = planes.lengths.emplace();
    for (std::size_t signal = 0; signal < count; ++signal) {
      planes.pointers.push_back(planes.base + std::min(total, capacity) * planes.element_bytes);
      total = checked_sum(total, lengths.emplace_back(shapes.of(signal).size()));
    }
    planes.base = nullptr;
  } else {
    planes.item_length = shapes.of(0).size();
    total = checked_product(count, planes.item_length);
  }
  if (total != capacity) {
    refuse_parameter(
        fmt::format("the planes of {} signals have {} elements, but the output holds {}", count,
                    total, capacity));
  }
}

void check_planes(const BindingSpec& planes, const Shapes& shapes) {
  const std::size_t count = shapes.signals().count();
  const bool uniform = !planes.lengths && !shapes.signals().ragged();
  for (std::size_t signal = 0; signal < count && (!uniform || signal == 0); ++signal) {
    const std::size_t length = planes.lengths ? (*planes.lengths)[signal] : planes.item_length;
    const Shape& shape = shapes.of(signal);
    if (length == shape.size()) continue;
    throw SignalError(
        Error::Kind::invalid_argument, signal,
        fmt::format("its plane has {} x {} = {} elements, but the output's item has {}", shape.rows,
                    shape.columns, shape.size(), length));
  }
}

void refuse_non_finite(const Layout& signals, std::size_t offset,
                       std::span<const std::byte> bytes) {
  const std::span samples(reinterpret_cast<const float*>(bytes.data()),
                          bytes.size() / sizeof(float));
  // Only the largest exponent carries into the sign bit. Without an early exit, this vectorises.
  std::uint32_t carries = 0;
  for (const float sample : samples) {
    carries |= (std::bit_cast<std::uint32_t>(sample) & 0x7f800000U) + 0x00800000U;
  }
  if ((carries >> 31U) == 0) return;
  const auto bad = std::ranges::find_if_not(samples, [](float x) { return std::isfinite(x); });
  const std::size_t element =
      offset / sizeof(float) + static_cast<std::size_t>(bad - samples.begin());
  const std::size_t signal = signals.item_at(element * sizeof(float));
  throw SignalError(Error::Kind::invalid_data, signal,
                    fmt::format("sample {} is {}", element - signals.start(signal),
                                std::isnan(*bad) ? "NaN" : "infinite, or too large for float32"));
}

}  // namespace

void refuse_parameter(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

JobSpec transform_job(const Config& config, JobOptions options,
                      std::shared_ptr<const Transform> transform, BindingSpec signals,
                      BindingSpec planes) {
  if (signals.halo_before > 0 || signals.halo_after > 0) refuse_parameter("signals take no halo");
  if (planes.role != Role::output) refuse_parameter("the planes must be an output, not inout");
  if (signals.flat && signals.capacity && !signals.stride) {
    signals.lengths = std::vector{*signals.capacity};
    signals.pointers = {std::exchange(signals.base, nullptr)};
  }
  JobSpec job;
  job.options.name = options.name == job.options.name ? transform->name : options.name;
  job.options.max_items = options.max_items;
  job.options.trace = options.trace;
  job.bindings.push_back(std::move(signals));
  const std::size_t count = count_items(job.bindings);
  const auto shapes = std::make_shared<const Shapes>(*transform, job.bindings[0], count);
  if (planes.flat && planes.capacity && !planes.stride) divide(planes, *shapes, *planes.capacity);
  job.bindings.push_back(std::move(planes));
  count_items(job.bindings);
  check_planes(job.bindings[1], *shapes);

  job.bindings[0].inspect = [shapes](std::size_t offset, std::span<const std::byte> bytes) {
    refuse_non_finite(shapes->signals(), offset, bytes);
  };
  job.split = {[shapes](std::size_t signal) { return shapes->of(signal).columns; },
               transform->splits_cheaply};

  const auto work_of = [shapes](const Chunk& chunk, const StageArguments& raw) {
    return Work{Items<const float>(raw.bindings[0]), Items<float>(raw.bindings[1]),
                raw.part_offset / shapes->of(chunk.first).columns};
  };
  if (transform->on_host) {
    job.host_stage = [transform, work_of](const HostChunk& chunk, const StageArguments& raw) {
      transform->on_host(chunk, work_of(chunk, raw));
    };
  }
  if (transform->on_cuda) {
    const std::size_t allowance = config.device_budget.value_or(64 * GiB) / (2 * config.streams);
    const std::size_t longest = shapes->signals().longest_bytes() / sizeof(float);
    const std::size_t bytes =
        transform->device_scratch ? transform->device_scratch({count, longest, allowance}) : 0;
    job.scratch_bytes_per_chunk = bytes;
    job.cuda_stage = [transform, work_of, bytes](const CudaChunk& chunk,
                                                 const StageArguments& raw) {
      Work work = work_of(chunk, raw);
      work.scratch = {chunk.scratch<std::byte>(bytes), bytes};
      transform->on_cuda(chunk, work);
    };
  }
  if (!transform->on_host && !transform->on_cuda) {
    refuse_parameter(transform->name + " needs CUDA or FFTW, and this build has neither");
  }
  return job;
}

}  // namespace planeflow::detail
