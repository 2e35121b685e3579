#include "plan/signal_program.hpp"

#include <algorithm>
#include <utility>

#include "steps/filters/zero_phase.hpp"

namespace planeflow::detail {
namespace {

using Offset = SignalStep::Offset;
using SignalSteps = std::vector<std::shared_ptr<const SignalStep>>;

Offset offset_after(const std::shared_ptr<const SignalStep>& step) { return step->traits().offset; }

bool passes_offset(const std::shared_ptr<const SignalStep>& step) {
  return offset_after(step) == Offset::kept || offset_after(step) == Offset::kept_between_zeros;
}

/// Zero-phase filters keep the symmetry of a signal's odd extension. So their product gives what
/// they would give in turn, ends included.
void append_or_merge(SignalSteps& steps, std::shared_ptr<const SignalStep> step) {
  if (!steps.empty() && steps.back()->response() != nullptr && step->response() != nullptr) {
    if (auto both = merged_filter(*steps.back()->response(), *step->response())) {
      steps.back() = std::move(both);
      return;
    }
  }
  steps.push_back(std::move(step));
}

/// Where an offset would only get to `Standardize`, it goes earlier: before rounding can drown the
/// signal in it, and before a resampler can turn it into a step at the ends.
void center_for_standardize(std::vector<Segment>& segments) {
  for (std::size_t i = segments.size() - 1; i-- > 0;) {
    SignalSteps& steps = segments[i].steps;
    const auto tail = std::find_if_not(steps.rbegin(), steps.rend(), passes_offset).base();
    const bool sees_zeros =
        std::ranges::count(tail, steps.end(), Offset::kept_between_zeros, offset_after) > 0;
    if (tail == steps.begin()) {
      if (sees_zeros || i == 0) segments[i].centering = Centering::mean;
      continue;
    }
    if (sees_zeros && offset_after(tail[-1]) != Offset::removed) {
      Segment centered{.centering = Centering::mean, .steps = {tail, steps.end()}};
      steps.erase(tail, steps.end());
      segments.insert(segments.begin() + std::ptrdiff_t(i) + 1, std::move(centered));
    }
    return;
  }
}

/// Whether a cut may add zeros, which an offset would then stand out from.
bool may_pad(const SignalCut& cut) {
  const std::optional<WindowSettings> window = cut.window();
  return !window || window->pads || window->context > 0;
}

/// What the steps make of an offset in the samples that the first segment loads.
Offset offset_after_all(const SignalProgram& program) {
  for (const Segment& segment : program.segments) {
    for (const std::size_t link : segment.cuts) {
      if (&segment != program.segments.data() && may_pad(*program.chain->signal_links[link].cut()))
        return Offset::unknown;
    }
    for (const auto& step : segment.steps) {
      if (offset_after(step) != Offset::kept) return offset_after(step);
    }
  }
  return Offset::kept;
}

}  // namespace

SignalProgram::SignalProgram(const BuiltChain& built, bool rounds) : chain(&built), segments(1) {
  for (std::size_t i = 0; i < built.signal_links.size(); ++i) {
    const SignalLink& link = built.signal_links[i];
    if (link.cut() != nullptr) {
      if (!segments.back().steps.empty()) segments.emplace_back();
      segments.back().cuts.push_back(i);
      if (link.sample_rate && built.prepared_rate)
        segments.back().rate_factor = *built.prepared_rate / *link.sample_rate;
    } else if (const SignalStep::Traits traits = link.step()->traits(); !traits.changes_nothing) {
      mixes_channels = mixes_channels || traits.mixes_channels;
      append_or_merge(segments.back().steps, std::get<1>(link.made));
    }
  }
  if (!segments.back().steps.empty()) segments.emplace_back();
  if (rounds && !computes()) segments.emplace(segments.begin());
  if (built.standardize && built.center_first) center_for_standardize(segments);
  if (!computes() || segments[0].centering != Centering::none) return;
  // An offset that no result shows goes before the samples are rounded.
  const Offset offset = offset_after_all(*this);
  centers_for_transform_ = offset == Offset::kept && built.transform->symmetry().ignores_offset;
  if (offset == Offset::removed || centers_for_transform_)
    segments[0].centering = Centering::first_sample;
}

void SignalProgram::load_last_parts(bool are_padded) {
  if (centers_for_transform_) segments[0].centering = Centering::none;
  const bool centers = are_padded && chain->standardize && chain->center_first;
  if (centers) segments.back().centering = Centering::mean;
  if (centers || computes()) segments.emplace_back();
}

bool computes_samples(const BuiltChain& built) {
  return std::ranges::any_of(built.signal_links, [](const SignalLink& link) {
    return link.step() != nullptr && !link.step()->traits().changes_nothing;
  });
}

}  // namespace planeflow::detail
