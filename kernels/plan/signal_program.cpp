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

void center_for_highpass(Segment& first) {
  const auto step = std::ranges::find_if(
      first.steps, [](const auto& each) { return offset_after(each) != Offset::kept; });
  if (step != first.steps.end() && offset_after(*step) == Offset::removed)
    first.centering = Centering::first_sample;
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
  if (computes() && segments[0].centering == Centering::none) center_for_highpass(segments[0]);
}

void SignalProgram::load_last_parts(bool are_padded) {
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
