#pragma once

// Puts the planes of a job's pieces together into blocks of a timeline's columns.

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "timeline/block_maker.hpp"

namespace planeflow::datasets {

/// Some blocks that are planned together. A column with a gap inside has terms in several
/// stretches. A first job makes the means of those, and a second one all other columns.
class BlockBatch {
 public:
  using Piece = TimelineColumns::Piece;

  /// Takes as many of the blocks as one job should have, from the first on. `columns` and `deliver`
  /// must outlive this.
  BlockBatch(const TimelineColumns& columns, std::span<const Interval> blocks,
             const BlockMaker::Deliver& deliver);

  [[nodiscard]] std::size_t count() const { return blocks_.size(); }
  [[nodiscard]] std::span<const Piece> pieces(bool shared) const { return shared ? shared_ : own_; }
  /// For the job of those pieces. It refers to this.
  [[nodiscard]] std::unique_ptr<Sink> sink(bool shared);
  /// After both jobs: delivers a block that the second had no part in. Returns false if none is
  /// left.
  bool deliver_next_idle_block();

 private:
  class PieceSink;

  struct SharedColumn {
    std::size_t column = 0;
    std::size_t terms = 0;
    std::mutex mutex;
    /// Of all its pieces and channels.
    std::size_t absent_values = 0;
    /// Each mean times its terms, until none is absent. Then the finished column of each channel.
    std::vector<double> sums;
    std::vector<std::byte> finished;
  };

  struct Block {
    Interval columns;
    /// Among `shared_columns_`.
    Interval shared;
    bool has_own_pieces = false;
    std::atomic<std::size_t> absent_bytes = 0;
    std::once_flag allocation;
    std::vector<std::byte> values;
  };

  void add_block(Interval columns);
  void write_own(std::size_t item, std::size_t first, std::span<const std::byte> from);
  void write_shared(std::size_t item, std::size_t first, std::span<const std::byte> from);
  std::byte* values_of(Block& block) const;
  void deliver(Block& block);

  const TimelineColumns* columns_;
  const BlockMaker::Deliver* deliver_;
  std::deque<Block> blocks_;
  std::deque<SharedColumn> shared_columns_;
  std::vector<Piece> own_;
  std::vector<Piece> shared_;
  /// For each of those pieces, its block, or its shared column.
  std::vector<Block*> block_of_own_;
  std::vector<SharedColumn*> column_of_shared_;
  std::size_t next_idle_ = 0;
};

}  // namespace planeflow::datasets
