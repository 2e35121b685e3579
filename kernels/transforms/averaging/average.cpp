// The step `Average`, which a chain merges with the transform before it.

#include <planeflow/detail/sizes.hpp>
#include <planeflow/steps.hpp>

#include "chain/built_chain.hpp"
#include "transforms/averaging/mean_transform.hpp"

namespace planeflow {
namespace {

class AveragedTransform final : public detail::MeanTransform {
 public:
  AveragedTransform(std::shared_ptr<const Transform> transform, bool is_complex, std::size_t hop,
                    std::size_t span)
      : MeanTransform({std::move(transform), {.is_complex = is_complex}}), hop_(hop), span_(span) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    Shape own = inner().shape(length);
    if (own.columns > 0) own.columns = runs(length).column_of(own.columns - 1) + 1;
    return own;
  }

  [[nodiscard]] std::size_t terms(std::size_t length, std::size_t column) const override {
    return runs(length).terms_of({column, 1}).count;
  }

  [[nodiscard]] Shape grain(std::size_t length) const override {
    const Shape own = inner().grain(length);
    return {own.rows, detail::divide_up(own.columns * hop_, span_)};
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    Axes own = inner().axes(length);
    own.columns.step = own.columns.step / static_cast<double>(hop_) * static_cast<double>(span_);
    return own;
  }

  [[nodiscard]] float largest_sample() const override { return inner().largest_sample(); }
  [[nodiscard]] std::string beyond_largest_sample() const override {
    return inner().beyond_largest_sample();
  }
  [[nodiscard]] Meaning meaning() const override { return inner().meaning(); }
  [[nodiscard]] Symmetry symmetry() const override { return inner().symmetry(); }
  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    return inner().warnings(length);
  }
  [[nodiscard]] Values rows_as_parameters(std::size_t length) const override {
    return inner().rows_as_parameters(length);
  }

 private:
  [[nodiscard]] detail::TermRuns runs(std::size_t length) const {
    return {span_, hop_, inner().shape(length).columns};
  }

  [[nodiscard]] Tile terms_tile(std::size_t length, const Tile& tile,
                                SomeTerms some) const override {
    const Interval all = runs(length).terms_of(tile.columns);
    return {inner().shape(length), tile.rows,
            some ? Interval{all.first + some->first, some->count} : all};
  }

  [[nodiscard]] Interval samples_of(std::size_t length, const Tile& tile,
                                    SomeTerms some) const override {
    return inner().samples(length, terms_tile(length, tile, some));
  }

  void for_each_work(const Batch<TransformWork>& tiles, SomeTerms some,
                     const RunWork& run) const override {
    const auto [in, out] = tiles[0];
    run({.tiles = tiles.count(),
         .length = in.length,
         .samples = in.data,
         .first_sample = in.held.first,
         .in_stride = tiles.in_stride(),
         .runs = runs(in.length),
         .rows = out.rows,
         .terms = terms_tile(in.length, out, some).columns,
         .out = {out.data, out.columns.first, out.width(), out.size()}});
  }

  std::size_t hop_;
  std::size_t span_;
};

struct AverageStep : detail::Averaging {
  AverageStep(const Average& parameters, const Incoming& incoming)
      : Averaging{incoming.samples(parameters.span, "average")} {}
};

}  // namespace

std::shared_ptr<const Transform> detail::averaged(std::shared_ptr<const Transform> transform,
                                                  bool is_complex, std::size_t hop,
                                                  std::size_t span) {
  return std::make_shared<const AveragedTransform>(std::move(transform), is_complex, hop, span);
}

Declaration Average::declaration() {
  return declare<Average, AverageStep>("average",
                                       "Give the mean of each run of columns that spans so much",
                                       {{"span",
                                         &Average::span,
                                         "From one run's start to the next",
                                         {.least = 1, .most = 0x1p48, .required = true}}});
}

}  // namespace planeflow
