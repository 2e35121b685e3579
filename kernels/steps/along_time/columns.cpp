#include <fmt/format.h>

#include <algorithm>

#include <planeflow/steps.hpp>

#include "steps/along_time/along_time.hpp"

namespace planeflow {
namespace {

class FixColumnsStep final : public detail::FillingStep<PlaneStep, detail::Padded> {
 public:
  explicit FixColumnsStep(const FixColumns& parameters)
      : FillingStep({}), parameters_(parameters) {}

  [[nodiscard]] Traits traits() const override { return {.needs_padding = true}; }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    if (parameters_.refuse_longer && in.columns > parameters_.count) {
      throw Error(Error::Kind::invalid_data,
                  fmt::format("it is too long, with {0} columns against {1}; `FixColumns={1}` cuts "
                              "its plane, and a `Window` with `Window.pad_last` gives a plane for "
                              "each part",
                              in.columns, parameters_.count));
    }
    return {in.rows, parameters_.count, in.channels};
  }

  /// A tile of nothing but padding takes the last column, since no tile may be empty.
  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    const std::size_t first = std::min(out.columns.first, in.columns - 1);
    return {in, out.rows, {first, std::min(out.columns.end(), in.columns) - first}};
  }

  [[nodiscard]] Meaning meaning(const Meaning& in) const override { return in; }

  [[nodiscard]] Axes axes(const Shape& /*shape*/, Axes in) const override {
    std::vector<double>& positions = in.columns.positions;
    if (!positions.empty()) positions.resize(parameters_.count, positions.back());
    return in;
  }

 private:
  FixColumns parameters_;
};

}  // namespace

Declaration FixColumns::declaration() {
  return declare<FixColumns, FixColumnsStep>(
      "columns", "Cut or zero-pad each plane to N columns",
      {{"count",
        &FixColumns::count,
        "The number of columns",
        {.least = 1, .most = 0x1p30, .required = true}},
       {"refuse_longer", &FixColumns::refuse_longer, "Stop at a plane that would lose columns"}});
}

}  // namespace planeflow
