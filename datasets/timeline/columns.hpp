#pragma once

// The columns that a chain makes of a timeline: where each lies on the clock, and which windows of
// which stretches it is made of.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <planeflow/detail/column_layout.hpp>
#include <planeflow/plan.hpp>

#include "timeline/timeline.hpp"

namespace planeflow::datasets {

using FineDateTime = std::chrono::sys_time<std::chrono::nanoseconds>;

/// An output lists no dates or effort for more columns. They would take more memory than the job.
constexpr std::size_t most_listed_columns = std::size_t{1} << 24U;

class TimelineColumns {
 public:
  /// A window of one stretch, which is a plane of a job for each channel.
  struct Piece {
    std::size_t stretch = 0;
    /// In the samples that reach the transform, from the stretch's start.
    Interval samples{};
    Interval columns{};
    /// Of each column.
    std::size_t terms = 0;
    /// Whether its one column has terms in other stretches too.
    bool is_shared = false;
  };

  struct PieceJob {
    Plan plan;
    std::shared_ptr<Source> samples;
  };

  /// `catalog` has a timeline, and `channels` are some of its signals. `number` is the type of the
  /// planes' numbers. Throws if the chain does not suit a timeline, or gives this one only gaps.
  TimelineColumns(const Chain& chain, const Catalog& catalog, std::vector<std::size_t> channels,
                  DType number, bool checks_files);

  [[nodiscard]] const Timeline& timeline() const { return *timeline_; }
  [[nodiscard]] const detail::ColumnLayout& layout() const { return layout_; }
  [[nodiscard]] std::size_t channels() const { return channels_.size(); }
  [[nodiscard]] DType number() const { return number_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  /// Of each channel's plane.
  [[nodiscard]] Shape shape() const { return {layout_.shape.rows, count_, layout_.shape.channels}; }
  /// Of one row of one column, and of all rows.
  [[nodiscard]] std::size_t cell_bytes() const { return layout_.shape.channels * number_.bytes; }
  [[nodiscard]] std::size_t column_bytes() const { return layout_.shape.rows * cell_bytes(); }
  /// The columns count seconds from the timeline's first sample, so the first may lie before 0.
  [[nodiscard]] Axes axes() const;

  /// Its position on the time axis. For a mean, that is its start.
  [[nodiscard]] FineDateTime time(std::size_t column) const;
  /// For each of these columns, the seconds for which there are samples.
  [[nodiscard]] std::vector<double> effort(Interval columns) const;
  /// For each of them, whether it has no term.
  [[nodiscard]] std::vector<bool> gaps(Interval columns) const;
  /// Sets numbers of the planes' type to what stands for a gap.
  void fill_with_gaps(std::span<std::byte> numbers) const;

  /// How many columns are made, kept and shared out together.
  [[nodiscard]] std::size_t block_width() const;
  /// In the order of time. A column that none has is a gap.
  [[nodiscard]] std::vector<Piece> pieces(Interval columns) const;
  /// Pieces that are shared stop before the steps on the plane. All must be so, or none.
  [[nodiscard]] PieceJob job_for(std::span<const Piece> pieces) const;
  /// For a message: the files that one channel of a piece lies in.
  [[nodiscard]] std::string describe(const Piece& piece, std::size_t channel) const;
  /// The columns that these of the catalog's files, which ascend, may have had a part in, whatever
  /// their lengths were.
  [[nodiscard]] std::vector<Interval> columns_near(std::span<const std::size_t> files) const;

 private:
  /// Positions here count the samples that reach the transform, from 1970.
  struct Extent {
    std::int64_t first;
    std::int64_t end;
  };

  [[nodiscard]] std::int64_t prepared(std::int64_t position) const;
  [[nodiscard]] std::int64_t stored(std::int64_t position) const;
  /// These two count columns from the timeline's first, and go beyond either end.
  [[nodiscard]] std::int64_t start_of(std::int64_t column) const;
  [[nodiscard]] std::int64_t column_at(std::int64_t position) const;
  /// The stretches that may have samples in these columns.
  [[nodiscard]] Interval stretches_in(Interval columns) const;
  void add_pieces(std::size_t stretch, Interval columns, std::vector<Piece>& pieces) const;
  void require_some_term() const;

  std::shared_ptr<const Timeline> timeline_;
  std::vector<std::size_t> channels_;
  DType number_;
  detail::ColumnLayout layout_;
  std::shared_ptr<Source> files_;
  /// Of each stretch.
  std::vector<Extent> extents_;
  /// Counted from 1970.
  std::int64_t first_column_ = 0;
  std::size_t count_ = 0;
};

}  // namespace planeflow::datasets
