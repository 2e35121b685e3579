#include "timeline/block_batch.hpp"

#include <algorithm>
#include <cstring>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {
namespace {

/// Enough to hide the pause between two jobs on a GPU. Each takes about a KiB to plan.
constexpr std::size_t most_planes_in_a_batch = 4096;
constexpr std::size_t most_bytes_of_shared_columns = 16 * detail::MiB;

}  // namespace

class BlockBatch::PieceSink final : public Sink {
 public:
  PieceSink(BlockBatch& batch, bool shared, DType number, const Lengths& sizes)
      : Sink(number, sizes), batch_(&batch), shared_(shared) {}

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
    if (shared_) return batch_->write_shared(item, first, from);
    batch_->write_own(item, first, from);
  }

 private:
  BlockBatch* batch_;
  bool shared_;
};

BlockBatch::BlockBatch(const TimelineColumns& columns, std::span<const Interval> blocks,
                       const BlockMaker::Deliver& deliver)
    : columns_(&columns), deliver_(&deliver) {
  for (const Interval& block : blocks) {
    add_block(block);
    const std::size_t planes = (own_.size() + shared_.size()) * columns.channels();
    const std::size_t bytes = shared_columns_.size() * columns.channels() * columns.column_bytes();
    if (std::max(planes, blocks_.size()) >= most_planes_in_a_batch ||
        bytes >= most_bytes_of_shared_columns)
      break;
  }
}

void BlockBatch::add_block(Interval columns) {
  Block& block = blocks_.emplace_back();
  block.columns = columns;
  block.shared.first = shared_columns_.size();
  for (const Piece& piece : columns_->pieces(columns)) {
    if (!piece.is_shared) {
      own_.push_back(piece);
      block_of_own_.push_back(&block);
      block.has_own_pieces = true;
      block.absent_bytes += piece.columns.count * columns_->column_bytes() * columns_->channels();
      continue;
    }
    if (shared_.empty() || shared_.back().columns != piece.columns) {
      shared_columns_.emplace_back().column = piece.columns.first;
      ++block.shared.count;
    }
    SharedColumn& column = shared_columns_.back();
    column.terms += piece.terms;
    column.absent_values += columns_->layout().mean_shape.size() * columns_->channels();
    shared_.push_back(piece);
    column_of_shared_.push_back(&column);
  }
}

std::unique_ptr<Sink> BlockBatch::sink(bool shared) {
  const detail::ColumnLayout& layout = columns_->layout();
  const std::size_t each = (shared ? layout.mean_shape : layout.shape).size();
  std::vector<std::size_t> sizes;
  for (const Piece& piece : pieces(shared))
    sizes.insert(sizes.end(), columns_->channels(), piece.columns.count * each);
  return std::make_unique<PieceSink>(*this, shared, shared ? dtype_of<float> : columns_->number(),
                                     Lengths(sizes));
}

void BlockBatch::write_shared(std::size_t item, std::size_t first,
                              std::span<const std::byte> from) {
  const std::size_t channels = columns_->channels();
  const std::size_t size = columns_->layout().mean_shape.size();
  const std::span means(reinterpret_cast<const float*>(from.data()), from.size() / sizeof(float));
  const std::size_t piece = item / channels;
  const auto terms = static_cast<double>(shared_[piece].terms);
  SharedColumn& column = *column_of_shared_[piece];
  const std::scoped_lock lock(column.mutex);
  column.sums.resize(channels * size);
  for (double* sum = &column.sums[item % channels * size + first]; const float mean : means)
    *sum++ += terms * mean;
  column.absent_values -= means.size();
  if (column.absent_values > 0) return;

  const std::vector<double> sums = std::move(column.sums);
  std::vector<float> mean(size);
  const std::size_t bytes = columns_->column_bytes();
  column.finished.resize(channels * bytes);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t i = 0; i < size; ++i)
      mean[i] = static_cast<float>(sums[channel * size + i] / static_cast<double>(column.terms));
    try {
      columns_->layout().finish(mean, std::span(column.finished).subspan(channel * bytes, bytes));
    } catch (const SignalError& error) {
      throw SignalError(error.kind(), piece * channels + channel, error.problem());
    }
  }
}

void BlockBatch::write_own(std::size_t item, std::size_t first, std::span<const std::byte> from) {
  const std::size_t channels = columns_->channels();
  const Piece& piece = own_[item / channels];
  Block& block = *block_of_own_[item / channels];
  const std::size_t cell = columns_->cell_bytes();
  const std::size_t width = piece.columns.count * cell;
  const std::size_t pitch = block.columns.count * cell;
  const std::size_t byte = first * columns_->number().bytes;
  std::byte* corner = values_of(block) + (piece.columns.first - block.columns.first) * cell;
  std::size_t row = item % channels * columns_->shape().rows + byte / width;
  for (std::size_t done = 0, skipped = byte % width; done < from.size(); skipped = 0) {
    const std::size_t size = std::min(width - skipped, from.size() - done);
    std::memcpy(corner + row++ * pitch + skipped, &from[done], size);
    done += size;
  }
  if (!from.empty() && block.absent_bytes.fetch_sub(from.size()) == from.size()) deliver(block);
}

std::byte* BlockBatch::values_of(Block& block) const {
  std::call_once(block.allocation, [&] {
    block.values.resize(columns_->channels() * block.columns.count * columns_->column_bytes());
    columns_->fill_with_gaps(block.values);
  });
  return block.values.data();
}

void BlockBatch::deliver(Block& block) {
  const std::size_t cell = columns_->cell_bytes();
  for (std::size_t index = block.shared.first; index < block.shared.end(); ++index) {
    const SharedColumn& column = shared_columns_[index];
    std::byte* top = values_of(block) + (column.column - block.columns.first) * cell;
    for (std::size_t row = 0; row * cell < column.finished.size(); ++row)
      std::memcpy(top + row * block.columns.count * cell, &column.finished[row * cell], cell);
  }
  const std::vector<std::byte> values = std::move(block.values);
  (*deliver_)(block.columns, values);
}

bool BlockBatch::deliver_next_idle_block() {
  while (next_idle_ < blocks_.size() && blocks_[next_idle_].has_own_pieces) ++next_idle_;
  if (next_idle_ == blocks_.size()) return false;
  deliver(blocks_[next_idle_++]);
  return true;
}

}  // namespace planeflow::datasets
