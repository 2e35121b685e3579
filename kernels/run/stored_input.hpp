#pragma once

// A job's spans as their files store them: the bytes are the job's input, and its stage decodes
// them before anything else.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <planeflow/any_binding.hpp>
#include <planeflow/detail/job_spec.hpp>

#include "run/sample_check.hpp"
#include "run/stored_spans.hpp"
#include "stored/read_ahead.hpp"

namespace planeflow::detail {

class StoredInput final : public Source {
 public:
  /// Of a fitted plan's spans. Null if reading `signals` suits them better. `check` must outlive
  /// the job's reads and stages.
  static std::shared_ptr<StoredInput> of(std::shared_ptr<Source> signals, const JobPlan& plan,
                                         const TilingContext& context, SampleCheck& check);
  StoredInput(std::shared_ptr<Source> signals, const JobPlan& plan, Backend backend,
              SampleCheck* check, StoredSpans spans);

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override;

  /// Gives a job on a GPU the chunks and the scratch that decoding needs, within `room`.
  void shape_chunks(JobOptions& options, std::size_t room);
  [[nodiscard]] std::size_t least_chunk_bytes() const;

  /// From the chunk's `bytes` to samples. Returns where each span has its rows, without gaps.
  template <class ChunkType>
  std::vector<const std::byte*> decode(const ChunkType& chunk, const AnyItems& bytes) const;

 private:
  /// Calls `visit(block, its own bytes)` for those that hold some of these bytes of an item.
  template <class Visit>
  void for_each_block(std::size_t item, Interval bytes, const Visit& visit) const;
  void ask_ahead(Interval bytes) const;
  void inspect(std::size_t item, const SpanBlock& block, Interval own, const std::byte* data) const;

  std::shared_ptr<Source> signals_;
  const JobPlan* plan_;
  Backend backend_;
  /// Null if the stored types rule out all that it looks for.
  SampleCheck* check_;
  StoredSpans spans_;
  ReadAhead ahead_;
};

/// How the first signal that a job reads is stored, if this back end can take that.
std::optional<StoredSignal> first_stored(const Source& signals, const JobPlan& plan,
                                         Backend backend);

}  // namespace planeflow::detail
