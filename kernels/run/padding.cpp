#include <planeflow/padding.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "common/refuse.hpp"
#include "run/padded_rows.hpp"

namespace planeflow {

detail::PaddedRows::PaddedRows(const Plan& plan, const Padding& padding) {
  if (padding.value_bytes != 1 && padding.value_bytes != 2 && padding.value_bytes != 4)
    refuse_parameter(fmt::format("value_bytes is {}; allowed: 1, 2, 4", padding.value_bytes));
  for (std::size_t plane = 0; plane < plan.count(); ++plane) {
    const Shape shape = plan.shape(plane);
    if (plane > 0 && shape.rows != rows) {
      refuse_parameter(
          fmt::format("planes of {} and of {} rows cannot be padded alike", rows, shape.rows));
    }
    if (shape.columns > padding.columns) {
      refuse_parameter(fmt::format("a plane of {} columns cannot be padded to {}", shape.columns,
                                   padding.columns));
    }
    rows = shape.rows;
    padded_width = padding.columns * shape.channels;
    widths.push_back(shape.columns * shape.channels);
  }
  if (padding.lengths != nullptr) lengths = plan.unpadded_columns();
}

void pad_planes(const Plan& plan, const Padding& padding) {
  const detail::PaddedRows all(plan, padding);
  const auto* from = static_cast<const std::byte*>(padding.packed);
  auto* to = static_cast<std::byte*>(padding.padded);
  for (const std::size_t width : all.widths) {
    const std::size_t bytes = width * padding.value_bytes;
    const std::size_t zeros = (all.padded_width - width) * padding.value_bytes;
    for (std::size_t row = 0; row < all.rows; ++row, from += bytes)
      to = std::fill_n(std::copy_n(from, bytes, to), zeros, std::byte{0});
  }
  std::ranges::transform(all.lengths, padding.lengths,
                         [](std::size_t length) { return static_cast<std::int64_t>(length); });
}

#if !PLANEFLOW_HAS_CUDA
void pad_planes(const Plan& /*plan*/, const Padding& /*padding*/, CUstream_st* /*stream*/,
                bool /*waits*/) {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace planeflow
