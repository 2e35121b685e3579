#include <fmt/format.h>

#include <algorithm>

#include "common/refuse.hpp"
#include "transforms/gaf/field.hpp"

namespace planeflow {
namespace {

class GafTransform final : public Transform {
 public:
  GafTransform(const Gaf& parameters, const Incoming& incoming)
      : parameters_(parameters),
        field_{parameters.size.value_or(0), parameters.method == Gaf::Method::difference},
        sample_rate_(incoming.sample_rate) {
    if (!parameters.sample_range) return;
    field_.lowest = parameters.sample_range->front();
    field_.width = parameters.sample_range->back() - field_.lowest;
  }

  [[nodiscard]] Shape shape(std::size_t length) const override {
    const std::size_t points = field_.points(length);
    if (points >= 2 && points <= length) return {points, points};
    detail::refuse_parameter(
        fmt::format("size is {}; allowed: 2 to the signal's length, which is {}", points, length));
  }

  [[nodiscard]] Symmetry symmetry() const override {
    return {.ignores_offset = parameters_.sample_range.has_value()};
  }

  void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
               Span<std::byte> scratch) const override {
    detail::field_on_host(field_, work, scratch);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    detail::field_on_cuda(field_, chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    constexpr std::size_t enough_for_a_launch = detail::MiB;
    const std::size_t points = field_.points(request.longest);
    const std::size_t wanted = std::min({request.tiles * points, enough_for_a_launch,
                                         request.allowance / 4 / detail::field_bytes_per_point});
    return std::max(wanted, points) * detail::field_bytes_per_point + detail::field_alignment_slack;
  }

  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    return 4 * static_cast<double>(length + tile.size());
  }

  [[nodiscard]] float largest_sample() const override {
    return parameters_.sample_range ? sample_limit : 1;
  }

  [[nodiscard]] std::string beyond_largest_sample() const override {
    return parameters_.sample_range ? Transform::beyond_largest_sample()
                                    : "gaf needs a sample_range";
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    return detail::point_axes(length, field_.points(length), sample_rate_);
  }

 private:
  Gaf parameters_;
  detail::FieldParameters field_;
  std::optional<double> sample_rate_;
};

}  // namespace

Declaration Gaf::declaration() {
  return declare<Gaf, GafTransform>(
      "gaf", "The Gramian angular field, as pyts' GramianAngularField",
      {{"size", &Gaf::size, "Average each signal down to N points [its length]", {2, 0x1p30}},
       {"method", &Gaf::method, "The kind of field", {.choices = {"summation", "difference"}}},
       {"sample_range",
        &Gaf::sample_range,
        "Scale each signal to this range, or take it as it is",
        {.least = -1, .most = 1, .placeholder = "MIN:MAX|none"}}});
}

}  // namespace planeflow
