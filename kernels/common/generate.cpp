#include <planeflow/generate.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/host_support.hpp"
#include "common/stages.hpp"
#include "plan/bindings.hpp"

namespace planeflow::detail {
namespace {

/// Keeps every kernel's grid within CUDA's limits.
constexpr std::size_t most_signals_per_chunk = std::size_t{1} << 24U;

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

void check_samples(const Layout& signals, float largest, std::size_t offset,
                   std::span<const std::byte> bytes) {
  const Span samples(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float));
  if (peak_of(samples) <= largest) return;
  const float* bad =
      std::ranges::find_if_not(samples, [=](float x) { return std::abs(x) <= largest; });
  const std::size_t element =
      offset / sizeof(float) + static_cast<std::size_t>(bad - samples.begin());
  const std::size_t signal = signals.item_at(element * sizeof(float));
  std::string fault =
      fmt::format("{}, and beyond {:.2g} the plane could overflow float32", *bad, largest);
  if (std::isnan(*bad)) fault = "NaN";
  if (std::isinf(*bad)) fault = "infinite, or too large for float32";
  throw SignalError(Error::Kind::invalid_data, signal,
                    fmt::format("sample {} is {}", element - signals.start(signal), fault));
}

}  // namespace

void refuse_parameter(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

void require_within(const char* name, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  refuse_parameter(fmt::format("{} is {}; allowed: {} to {}", name, value, least, most));
}

void require_samples(std::size_t length) {
  if (length == 0) refuse_parameter("a signal cannot be empty");
}

JobSpec transform_job(const Config& config, const JobOptions& options,
                      const std::shared_ptr<const Transform>& transform, BindingSpec signals,
                      BindingSpec planes) {
  if (signals.halo_before > 0 || signals.halo_after > 0) refuse_parameter("signals take no halo");
  if (planes.role != Role::output) refuse_parameter("the planes must be an output, not inout");
  if (signals.flat && signals.capacity && !signals.stride) {
    signals.lengths = std::vector{*signals.capacity};
    signals.pointers = {std::exchange(signals.base, nullptr)};
  }
  JobSpec job;
  job.options.name = options.name == job.options.name ? transform->name : options.name;
  job.options.max_items = std::min(options.max_items.value_or(SIZE_MAX), most_signals_per_chunk);
  job.options.trace = options.trace;
  job.bindings.push_back(std::move(signals));
  const std::size_t count = count_items(job.bindings);
  const auto shapes = std::make_shared<const Shapes>(*transform, job.bindings[0], count);
  if (planes.flat && planes.capacity && !planes.stride) divide(planes, *shapes, *planes.capacity);
  job.bindings.push_back(std::move(planes));
  count_items(job.bindings);
  check_planes(job.bindings[1], *shapes);

  job.bindings[0].inspect = [shapes, largest = transform->largest_sample](
                                std::size_t offset, std::span<const std::byte> bytes) {
    check_samples(shapes->signals(), largest, offset, bytes);
  };
  add_stages(job, config, transform, shapes);
  return job;
}

}  // namespace planeflow::detail
