#include <planeflow/steps.hpp>

#include "steps/along_time/along_time.hpp"

namespace planeflow {
namespace {

class PreemphasisStep final : public detail::FillingStep<SignalStep, detail::Emphasized> {
 public:
  explicit PreemphasisStep(const Preemphasis& parameters)
      : FillingStep({parameters.coefficient}), changes_nothing_(parameters.coefficient == 0) {}

  [[nodiscard]] Traits traits() const override {
    return {.offset = Offset::kept_between_zeros, .changes_nothing = changes_nothing_, .cost = 4};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    const std::size_t before = out.columns.first > 0 ? 1 : 0;
    return {in, out.rows, {out.columns.first - before, out.columns.count + before}};
  }

 private:
  bool changes_nothing_;
};

}  // namespace

Declaration Preemphasis::declaration() {
  return declare<Preemphasis, PreemphasisStep>(
      "preemphasis", "Subtract from each sample X times the one before it",
      {{"coefficient",
        &Preemphasis::coefficient,
        "The share of the sample before, such as 0.97",
        {.least = 0, .most = 1, .required = true}}});
}

}  // namespace planeflow
