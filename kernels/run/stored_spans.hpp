#pragma once

// Which bytes of which files hold each span of a job.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "plan/job_plan.hpp"
#include "stored/block.hpp"

namespace planeflow::detail {

/// A job's bytes are cut between such elements, and so never within a sample.
struct StoredElement {
  std::byte bytes[48];
};
constexpr std::size_t element_bytes = sizeof(StoredElement);

/// A block among its span's bytes.
struct SpanBlock {
  StoredBlock stored;
  /// Of its span, from 0. It has only some columns if the span runs through several files.
  Interval rows{};
  Interval columns{};
  /// Of its file's signals.
  std::size_t length = 0;
  /// Unless it is 1, the block has one row of the span, which is the mean of so many stored ones.
  std::size_t terms = 1;
  /// Where the part of its signals ends that this file has.
  std::size_t end_of_file = 0;
  std::size_t at = 0;
};

class StoredSpans {
 public:
  /// Of a fitted plan, which has to outlive them. Empty if the source's `read` suits them better.
  static std::optional<StoredSpans> find(const Storage& storage, const JobPlan& plan,
                                         Backend backend);

  /// Of each span's bytes, in elements.
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] std::span<const SpanBlock> blocks() const { return blocks_; }
  [[nodiscard]] std::span<const SpanBlock> blocks_of(std::size_t item) const {
    return blocks().subspan(of_span_.start(item), of_span_[item]);
  }

  /// What a span has once it is decoded.
  [[nodiscard]] DType type() const { return plan_->stored_type(); }
  [[nodiscard]] Interval signals(std::size_t item) const;
  [[nodiscard]] Interval samples(std::size_t item) const;
  [[nodiscard]] std::size_t sample_bytes(std::size_t item) const {
    return signals(item).count * samples(item).count * type().bytes;
  }

 private:
  explicit StoredSpans(const JobPlan& plan) : plan_(&plan) {}
  bool add_blocks(const Storage& storage, Backend backend, std::size_t item, std::size_t done);
  bool repeat_block(std::size_t item);

  const JobPlan* plan_;
  std::vector<SpanBlock> blocks_;
  Lengths of_span_;
  Lengths lengths_;
};

}  // namespace planeflow::detail
