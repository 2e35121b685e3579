#include <planeflow/preparation.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include <planeflow/any_binding.hpp>
#include <planeflow/memory.hpp>

#include "common/refuse.hpp"
#include "plan/job_plan.hpp"
#include "run/signal_executor.hpp"

namespace planeflow {
namespace detail {
namespace {

/// Of a read, so that its buffers stay small.
constexpr std::size_t most_prepared_samples = std::size_t{1} << 20U;

DType prepared_type(const PlaneIndex& index, DType stored) {
  with_sample_type(stored, [](auto /*type*/) {});
  if (!index.computes()) return stored;
  if ((parts_of(stored) > 1) != index.chain().is_complex())
    refuse_parameter("make a Preparation for complex signals with chain.for_samples(dtype)");
  return parts_of(stored) > 1 ? dtype_of<std::complex<float>> : dtype_of<float>;
}

class PreparedSource final : public Source {
 public:
  using Chosen = std::optional<std::vector<std::size_t>>;

  PreparedSource(std::shared_ptr<const PlaneIndex> index, std::shared_ptr<Source> recordings,
                 Chosen chosen)
      : Source(prepared_type(*index, recordings->dtype()),
               chosen ? chosen_lengths(index->lengths(), *chosen) : index->lengths()),
        index_(std::move(index)),
        recordings_(std::move(recordings)),
        chosen_(std::move(chosen)) {
    for (std::size_t item = 1; item < lengths().count() && ascends_; ++item)
      ascends_ = source(item - 1).channels.first <= source(item).channels.first;
  }

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    const PlaneSource own = source(item);
    std::vector<View> views;
    index_->find_views(own, views);
    while (!to.empty()) {
      const Interval part{first, std::min(to.size() / dtype().bytes, most_prepared_samples)};
      const std::span<std::byte> bytes = to.first(part.count * dtype().bytes);
      if (index_->computes()) {
        compute(own, views, part, bytes);
      } else {
        const ViewRead read = views.back().read(part);
        const std::size_t stored = read.window.count * dtype().bytes;
        if (stored > 0) recordings_->read(own.signal, read.first, bytes.first(stored));
        std::ranges::fill(bytes.subspan(stored), std::byte{});
      }
      first += part.count;
      to = to.subspan(bytes.size());
    }
  }

  void forget_before(std::size_t item) noexcept override {
    if (!ascends_) return;
    recordings_->forget_before(item < lengths().count() ? source(item).channels.first
                                                        : index_->signals().count());
  }

 private:
  [[nodiscard]] PlaneSource source(std::size_t item) const {
    return index_->source(chosen_ ? (*chosen_)[item] : item);
  }

  void compute(const PlaneSource& own, std::span<const View> views, Interval part,
               std::span<std::byte> to) {
    const SpanTracer* self = nullptr;
    const auto find_mean = [&](std::size_t stage) {
      std::vector<std::size_t> place{own.channels.first};
      for (const View& view : views.first(stage + 1)) place.push_back(view.start);
      const std::scoped_lock lock(mutex_);
      if (const auto known = means_.find(place); known != means_.end()) return known->second;
      const std::size_t key = std::exchange(mean_keys_, mean_keys_ + own.channels.count);
      for (const SignalSpan& span : self->mean_spans(stage, key, most_prepared_samples))
        run(span, 0, {});
      return means_[place] = key;
    };
    const SpanTracer tracer(own, views, {2 * part.count, find_mean});
    self = &tracer;
    run(tracer.trace(part, false), own.signal - own.channels.first, to);
  }

  /// Gives `to` one row of the span's result.
  void run(const SignalSpan& span, std::size_t row, std::span<std::byte> to) {
    const DType stored = recordings_->dtype();
    const std::size_t row_bytes = span.stored.count * stored.bytes;
    HostArray<std::byte> samples(row_bytes * span.channels.count + 1);
    for (std::size_t i = 0; i < span.channels.count && row_bytes > 0; ++i) {
      recordings_->read(span.channels.first + i, span.stored.first,
                        {samples.data() + i * row_bytes, row_bytes});
    }
    const ScratchSizes sizes{.spans = span.footprint(Backend::host, stored)};
    HostArray<std::byte> memory(sizes.bytes(Backend::host) + 1);
    Span<std::byte> scratch(memory.data(), memory.size());
    ReadySpan ready{&span, samples.data()};
    HostSignalExecutor executor;
    prepare_spans(executor, {&ready, 1}, stored, SpanBuffers(scratch, sizes.spans), &statistics_,
                  nullptr);
    if (!to.empty()) std::memcpy(to.data(), ready.samples + row * to.size(), to.size());
  }

  std::shared_ptr<const PlaneIndex> index_;
  std::shared_ptr<Source> recordings_;
  Chosen chosen_;
  /// Whether no item is of an earlier recording than the item before it.
  bool ascends_ = true;

  /// Finding one stage's mean may need that of an earlier stage.
  std::recursive_mutex mutex_;
  /// The keys of the moments that have been found, by the signal and the starts of its views.
  std::map<std::vector<std::size_t>, std::size_t> means_;
  std::size_t mean_keys_ = 0;
  JobStatistics statistics_;
};

}  // namespace
}  // namespace detail

Preparation::Preparation(const Chain& chain, const Lengths& recordings,
                         const std::vector<std::optional<double>>& sample_rates,
                         const std::optional<std::vector<Event>>& events) {
  PlanOptions options{sample_rates};
  if (events) {
    options.events.emplace();
    for (const auto& [recording, start] : *events) options.events->push_back({recording, start});
  }
  index_ = std::make_shared<const detail::PlaneIndex>(chain, recordings, options, true);
  if (detail::BuiltChain::of(index_->chain()).context > 0)
    detail::refuse_parameter("a `Window.context` is for the transform, so it needs a Plan");
}

const Lengths& Preparation::lengths() const { return index_->lengths(); }
const Chain& Preparation::chain() const { return index_->plane_chain(); }
std::vector<Warning> Preparation::warnings() const { return index_->warnings(); }

Preparation::Origin Preparation::origin(std::size_t signal) const {
  detail::require_plane(signal, lengths().count());
  const auto [recording, start] = index_->origin(signal);
  return {recording, start};
}

std::shared_ptr<Source> Preparation::source(std::shared_ptr<Source> recordings,
                                            std::optional<std::vector<std::size_t>> chosen) const {
  detail::require_lengths(recordings->lengths(), index_->signals());
  if (recordings->access() != Access::any_part) recordings = input(recordings).source();
  return std::make_shared<detail::PreparedSource>(index_, std::move(recordings), std::move(chosen));
}

}  // namespace planeflow
