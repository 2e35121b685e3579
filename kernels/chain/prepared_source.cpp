#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "chain/faults.hpp"
#include "chain/offsets.hpp"
#include "chain/preparation_plan.hpp"
#include "chain/samples.hpp"
#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

class PreparedSource final : public Source {
 public:
  using Chosen = std::optional<std::vector<std::size_t>>;

  PreparedSource(std::shared_ptr<const PreparationPlan> plan, std::shared_ptr<Source> recordings,
                 Chosen chosen)
      : Source(common_dtype(*plan, recordings->dtype()), lengths_of(*plan, chosen)),
        plan_(std::move(plan)),
        recordings_(std::move(recordings)),
        chosen_(std::move(chosen)),
        ascends_((!chosen_ || std::ranges::is_sorted(*chosen_)) &&
                 std::ranges::is_sorted(plan_->events, {}, &Choice::recording)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    Applied applied;
    read_item(item, applied, first, to);
  }

  void read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to) override {
    if (count == 0) return;
    const std::size_t first = number(first_item);
    if (plan_->treatment_of[0]->counts.empty() && follow_one_another(first_item, count)) {
      return recordings_->read_items(first, count, to);
    }
    Applied applied;
    for (std::size_t item = first_item; item < first_item + count; ++item) {
      const std::size_t bytes = lengths()[item] * dtype().bytes;
      read_item(item, applied, 0, to.first(bytes));
      to = to.subspan(bytes);
    }
  }

  void forget_before(std::size_t item) noexcept override {
    if (!ascends_) return;
    recordings_->forget_before(item < lengths().count() ? plan_->recording_of(number(item))
                                                        : plan_->recordings.count());
  }

 private:
  /// The last signal that was made: its recording, and then each step's result. The next window of
  /// the recording shares what came before the window, and so what a resampler has cached.
  struct Applied {
    Choice choice;
    std::vector<Signal> signals;
  };

  static DType common_dtype(const PreparationPlan& plan, DType stored) {
    with_sample_type(stored, [](auto /*type*/) {});
    std::optional<DType> common;
    for (const auto& [key, treatment] : plan.treatments) {
      Signal signal = unread_signal(key.second, stored);
      for (std::size_t step = 0; step < treatment.counts.size(); ++step) {
        signal = OffsetRemover().apply(*treatment.chain, step, signal, 0, {});
      }
      if (common && *common != signal.dtype) {
        if (parts_of(stored) > 1) return dtype_of<std::complex<float>>;
        signal.dtype = *common == dtype_of<double> || signal.dtype == dtype_of<double>
                           ? dtype_of<double>
                           : dtype_of<float>;
      }
      common = signal.dtype;
    }
    return common.value_or(stored);
  }

  static Lengths lengths_of(const PreparationPlan& plan, const Chosen& chosen) {
    if (!chosen) return plan.lengths;
    std::vector<std::size_t> each;
    for (const std::size_t signal : *chosen) {
      if (signal >= plan.lengths.count()) {
        refuse_parameter(
            fmt::format("signal {} is chosen, and there are {}", signal, plan.lengths.count()));
      }
      each.push_back(plan.lengths[signal]);
    }
    return Lengths(each);
  }

  [[nodiscard]] std::size_t number(std::size_t item) const {
    return chosen_ ? (*chosen_)[item] : item;
  }

  [[nodiscard]] bool follow_one_another(std::size_t first_item, std::size_t count) const {
    for (std::size_t i = 1; i < count; ++i) {
      if (number(first_item + i) != number(first_item) + i) return false;
    }
    return true;
  }

  const Signal& signal(std::size_t item, Applied& applied) {
    Choice choice = plan_->choice(number(item));
    const std::size_t recording = choice.recording;
    if (applied.signals.empty() || applied.choice.recording != recording) {
      applied.signals = {{recordings_->dtype(), plan_->recordings[recording],
                          [this, recording](std::size_t first, std::span<std::byte> bytes) {
                            recordings_->read(recording, first, bytes);
                          }}};
    } else {
      const auto differs = std::ranges::mismatch(choice.indices, applied.choice.indices).in1;
      applied.signals.resize(1 + static_cast<std::size_t>(differs - choice.indices.begin()));
    }
    const BuiltChain& chain = *plan_->treatment_of[recording]->chain;
    OffsetRemover::Place place{recording};
    for (std::size_t step = 0; step < chain.signal_steps.size(); ++step) {
      const std::size_t index = choice.indices[step];
      if (step + 1 == applied.signals.size()) {
        applied.signals.push_back(
            offsets_.apply(chain, step, applied.signals.back(), index, place));
      }
      place.push_back(index);
    }
    applied.choice = std::move(choice);
    return applied.signals.back();
  }

  void read_item(std::size_t item, Applied& applied, std::size_t first, std::span<std::byte> to) {
    try {
      read_as_own_type(signal(item, applied), first, to);
    } catch (const DrownedSignal&) {
      refuse_signal(item, Fault::drowned);
    }
  }

  void read_as_own_type(const Signal& signal, std::size_t first, std::span<std::byte> to) const {
    if (signal.dtype == dtype()) return signal.read_bytes(first, to);
    if (parts_of(dtype()) > 1) {
      return Signal::from_parts(signal.part(0), signal.part(1)).read_bytes(first, to);
    }
    std::vector<double> exact(to.size() / dtype().bytes);
    signal.read(first, exact);
    if (dtype() == dtype_of<double>) {
      std::memcpy(to.data(), exact.data(), to.size());
      return;
    }
    const std::vector<float> rounded(exact.begin(), exact.end());
    std::memcpy(to.data(), rounded.data(), to.size());
  }

  std::shared_ptr<const PreparationPlan> plan_;
  std::shared_ptr<Source> recordings_;
  Chosen chosen_;
  /// Whether no item is of an earlier recording than the item before it.
  bool ascends_;
  OffsetRemover offsets_;
};

}  // namespace

std::shared_ptr<Source> prepared_source(std::shared_ptr<const PreparationPlan> plan,
                                        std::shared_ptr<Source> recordings,
                                        std::optional<std::vector<std::size_t>> chosen) {
  return std::make_shared<PreparedSource>(std::move(plan), std::move(recordings),
                                          std::move(chosen));
}

}  // namespace planeflow::detail
