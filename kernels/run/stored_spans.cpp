#include "run/stored_spans.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "common/intervals.hpp"

namespace planeflow::detail {
namespace {

/// A source reads many spans of one file that are smaller than this in fewer calls.
constexpr std::size_t smallest_mean_span = 8 * KiB;
constexpr std::size_t few_spans = 4096;

/// Whether blocks that hold few of their files' channels make this job, or those that will follow
/// it, pass over the files again and again. A source separates the channels once for all of them.
bool repeats_passes(std::span<const SpanBlock> blocks) {
  struct OfFile {
    Interval bytes{};
    std::size_t cost = 0;
    std::size_t samples = 0;
    std::size_t length = 0;
  };
  std::map<std::size_t, OfFile> files;
  for (const SpanBlock& each : blocks) {
    const StoredBlock& block = each.stored;
    if (block.read_cost() <= 4 * block.bytes()) continue;
    OfFile& file = files[block.file()];
    file = {hull(file.bytes, block.in_file({0, block.bytes()})), file.cost + block.read_cost(),
            file.samples + each.columns.count, each.length};
  }
  return std::ranges::any_of(files, [](const auto& entry) {
    const OfFile& file = entry.second;
    return file.cost > 3 * file.bytes.count || 2 * file.samples < file.length;
  });
}

}  // namespace

Interval StoredSpans::signals(std::size_t item) const {
  return plan_->is_uniform() ? Interval{item, 1} : plan_->items()[item].span.channels;
}

Interval StoredSpans::samples(std::size_t item) const {
  return plan_->is_uniform() ? Interval{0, plan_->index().signals()[item]}
                             : plan_->items()[item].span.stored;
}

/// Adds the blocks of a span's samples from `done` on, as far as one file of each signal has them.
/// Returns false if some are not stored in a form that the back end takes.
bool StoredSpans::add_blocks(const Storage& storage, Backend backend, std::size_t item,
                             std::size_t done) {
  const std::size_t parts = parts_of(type());
  const std::size_t sample = samples(item).first + done;
  std::vector<StoredSignal> together;
  StoredPart part;
  const auto add_block = [&](std::size_t end) {
    const std::size_t count = std::min(part.held.end(), samples(item).end()) - sample;
    const std::size_t terms = part.signal.terms;
    const std::size_t rows = together.size();
    for (std::size_t term = 1; term < terms; ++term) together.push_back(part.signal.term(term));
    blocks_.push_back(
        {StoredBlock(storage, together, part.length,
                     {(sample - part.held.first) * parts, count * parts}, number_type(type())),
         {end - rows, rows},
         {done, count},
         part.length,
         terms,
         part.held.end()});
    together.clear();
  };
  for (std::size_t row = 0; row < signals(item).count; ++row) {
    const std::size_t signal = signals(item).first + row;
    const auto next = storage.part(signal, plan_->index().signals()[signal], sample, backend);
    if (!next || (next->signal.flac == nullptr && !can_unpack(next->signal.format.dtype)))
      return false;
    if (row > 0 && !(are_interleaved(together[0], next->signal) &&
                     are_interleaved(together.back(), next->signal))) {
      add_block(row);
    }
    part = *next;
    together.push_back(part.signal);
  }
  add_block(signals(item).count);
  return true;
}

/// Adds the span's one block, if that is the block of the span before at a later place. That spares
/// asking for each of hundreds of channels again.
bool StoredSpans::repeat_block(std::size_t item) {
  if (item == 0 || signals(item) != signals(item - 1)) return false;
  const Interval own = samples(item);
  const Interval before = samples(item - 1);
  if (own.count == 0 || own.count != before.count || own.first < before.first) return false;
  SpanBlock block = blocks_.back();
  if (block.rows.first > 0 || block.columns.first > 0 || own.end() > block.end_of_file ||
      !block.stored.move_on((own.first - before.first) * parts_of(type())))
    return false;
  blocks_.push_back(std::move(block));
  return true;
}

std::optional<StoredSpans> StoredSpans::find(const Storage& storage, const JobPlan& plan,
                                             Backend backend) {
  if (plan.splits_interleaved()) return std::nullopt;
  StoredSpans spans(plan);
  std::vector<SpanBlock>& blocks = spans.blocks_;
  blocks.reserve(plan.count());
  std::vector<std::size_t> counts;
  std::vector<std::size_t> lengths;
  for (std::size_t item = 0, all_bytes = 0, following = 0; item < plan.count(); ++item) {
    const std::size_t before = blocks.size();
    const bool is_repeated = spans.repeat_block(item);
    for (std::size_t done = 0; !is_repeated && done < spans.samples(item).count;
         done = blocks.back().columns.end()) {
      if (!spans.add_blocks(storage, backend, item, done)) return std::nullopt;
    }
    std::size_t at = 0;
    for (SpanBlock& block : std::span(blocks).subspan(before))
      block.at = std::exchange(at, at + round_up(block.stored.bytes(), element_bytes));
    counts.push_back(blocks.size() - before);
    lengths.push_back(at / element_bytes);
    all_bytes += at;
    const bool follows =
        before > 0 && blocks.back().stored.file() == blocks[before - 1].stored.file();
    following += follows ? 1 : 0;
    if (following >= few_spans && all_bytes < following * smallest_mean_span) return std::nullopt;
  }
  if (repeats_passes(blocks)) return std::nullopt;
  spans.of_span_ = Lengths(counts);
  spans.lengths_ = Lengths(lengths);
  return spans;
}

}  // namespace planeflow::detail
