#include "steps/gain/gain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

#include <planeflow/detail/file.hpp>

#include "steps/frequency_rows.hpp"

namespace planeflow {
namespace {

void check_gain_table(const std::vector<double>& hz, const std::vector<double>& db) {
  if (hz.size() != db.size() || hz.empty()) {
    detail::refuse_parameter(fmt::format(
        "a table of gains has a frequency for each gain, and this one has {} frequencies and {} "
        "gains",
        hz.size(), db.size()));
  }
  const auto pair = std::ranges::adjacent_find(hz, std::greater_equal());
  if (pair == hz.end()) return;
  detail::refuse_parameter(fmt::format(
      "the frequencies of a table of gains must rise, and {} follows {}", pair[1], pair[0]));
}

/// Beyond the table, the gain at its nearer end holds.
double interpolated_gain(const std::vector<double>& hz, const std::vector<double>& db, double at) {
  const auto above = static_cast<std::size_t>(std::ranges::upper_bound(hz, at) - hz.begin());
  if (above == 0) return db.front();
  if (above == hz.size()) return db.back();
  return std::lerp(db[above - 1], db[above], (at - hz[above - 1]) / (hz[above] - hz[above - 1]));
}

detail::LinearMap gain_map(double db, Meaning::Quantity quantity) {
  if (quantity == Meaning::Quantity::decibels) return {.offset = static_cast<float>(db)};
  const bool is_power =
      quantity == Meaning::Quantity::power || quantity == Meaning::Quantity::log_power;
  const double factor = std::pow(10, db / (is_power ? 10 : 20));
  if (detail::is_logarithmic(quantity)) return {.offset = static_cast<float>(std::log(factor))};
  return {static_cast<float>(factor)};
}

class GainStep final : public PlaneStep {
 public:
  GainStep(const Gain& parameters, const Incoming& incoming) {
    const Meaning::Quantity quantity = incoming.meaning.quantity;
    if (!parameters.hz) {
      // A command line tries the list alone, before it has the frequencies or the transform.
      if (parameters.db.empty() || (parameters.db.size() > 1 && incoming.rows))
        detail::refuse_parameter("`Gain` takes one gain, or one for each of `Gain.hz`");
      gains_.maps = {gain_map(parameters.db[0], quantity)};
      return;
    }
    check_gain_table(*parameters.hz, parameters.db);
    static_cast<void>(incoming.required_rate("a table of gains"));
    if (!incoming.rows) return;
    const detail::FrequencyRows& rows = rows_.emplace(incoming, "Gain");
    for (std::size_t row = 0; row < rows.count(); ++row) {
      const double db = interpolated_gain(*parameters.hz, parameters.db, rows.axis().at(row));
      gains_.maps.push_back(gain_map(db, quantity));
    }
    gains_.key = "gain " + detail::digest({reinterpret_cast<const char*>(gains_.maps.data()),
                                           gains_.maps.size() * sizeof(detail::LinearMap)});
  }

  [[nodiscard]] Traits traits() const override { return {.pointwise = true, .monotonic = !rows_}; }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    if (rows_) rows_->require_in(in);
    return in;
  }

  void on_host(const StepWork& work) const override {
    const TileView<float>& out = work.out;
    for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
      const float* values = &work.in(row, out.columns.first);
      std::transform(values, values + out.width(), &out(row, out.columns.first),
                     gains_.maps[rows_ ? row : 0]);
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    if (rows_) return detail::row_gains_on_cuda(gains_, chunk, batch);
    detail::ValueMap alone;
    alone.add(gains_.maps[0]);
    detail::map_on_cuda(alone, chunk, batch);
  }
#endif

  [[nodiscard]] Meaning meaning(const Meaning& in) const override {
    return {.quantity = in.quantity, .is_density = in.is_density};
  }

 private:
  /// Empty if all rows have one gain.
  std::optional<detail::FrequencyRows> rows_;
  detail::RowGains gains_;
};

}  // namespace

Declaration Gain::declaration() {
  return declare<Gain, GainStep>(
      "gain", "Add so many decibels, or those of a table of frequencies in Hz and gains",
      {{"db",
        &Gain::db,
        "One gain in decibels, or one for each frequency",
        {.least = -370,
         .most = 370,
         .required = true,
         .placeholder = "DB|FILE.csv",
         .table_key = "hz"}},
       {"hz",
        &Gain::hz,
        "The rising frequencies of a list of gains, which are interpolated linearly",
        {.least = -1e15, .most = 1e15, .flag = "gain-hz"}}});
}

}  // namespace planeflow
