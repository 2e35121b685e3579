#include "run/stored_input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "run/stored_decoding.hpp"

namespace planeflow::detail {
namespace {

/// For the samples of one chunk, on a GPU.
constexpr std::size_t most_decoding_scratch = 512 * MiB;

/// Whether the means of so many such numbers can only be samples that are within the limit, and
/// either flat or large enough to be squared.
bool is_always_sound(const SampleFormat& format, std::size_t terms, float limit) {
  const double step = std::abs(format.scale);
  const double largest = std::ldexp(step, 8 * static_cast<int>(format.dtype.bytes));
  const double least = format.dtype.kind == DType::Kind::signed_integer ? -largest / 2 : 0;
  const double from = std::copysign(1.0, format.scale) * format.offset + least;
  return format.dtype.kind != DType::Kind::floating &&
         std::pow(step / static_cast<double>(terms), 2) >= 16 * smallest_safe_plane &&
         std::max(std::abs(from), std::abs(from + largest)) <= limit;
}

}  // namespace

std::optional<StoredSignal> first_stored(const Source& signals, const JobPlan& plan,
                                         Backend backend) {
  if (signals.storage() == nullptr || plan.plan().count() == 0) return std::nullopt;
  return signals.storage()->of(plan.source(0).signal, backend);
}

std::shared_ptr<StoredInput> StoredInput::of(std::shared_ptr<Source> signals, const JobPlan& plan,
                                             const TilingContext& context, SampleCheck& check) {
  std::optional<StoredSpans> spans = StoredSpans::find(*signals->storage(), plan, context.backend);
  if (!spans) return nullptr;
  for (std::size_t item = 0; context.backend == Backend::cuda && item < plan.count(); ++item) {
    if (spans->lengths()[item] * element_bytes + decoding_scratch_bytes(*spans, item) >
        context.room)
      return nullptr;
  }
  const DType number = number_type(plan.stored_type());
  bool is_checked = false;
  bool has_means = false;
  for (const SpanBlock& block : spans->blocks()) {
    has_means = has_means || block.terms > 1;
    for (const PackedRows& rows : block.stored.rows()) {
      is_checked =
          is_checked || number == dtype_of<double> ||
          (number == dtype_of<float> && !is_always_sound(rows.format, block.terms, check.limit()));
    }
  }
  // The host would have to take a mean in order to look at it.
  if (has_means && (is_checked || number != dtype_of<float>)) return nullptr;
  return std::make_shared<StoredInput>(std::move(signals), plan, context.backend,
                                       is_checked ? &check : nullptr, std::move(*spans));
}

StoredInput::StoredInput(std::shared_ptr<Source> signals, const JobPlan& plan, Backend backend,
                         SampleCheck* check, StoredSpans spans)
    : Source(dtype_of<StoredElement>, spans.lengths()),
      signals_(std::move(signals)),
      plan_(&plan),
      backend_(backend),
      check_(check),
      spans_(std::move(spans)),
      ahead_(lengths().total() * element_bytes, [this](Interval bytes) { ask_ahead(bytes); }) {}

template <class Visit>
void StoredInput::for_each_block(std::size_t item, Interval bytes, const Visit& visit) const {
  const std::span<const SpanBlock> blocks = spans_.blocks_of(item);
  auto block = std::ranges::upper_bound(blocks, bytes.first, {}, &SpanBlock::at);
  for (block -= block != blocks.begin(); block != blocks.end() && block->at < bytes.end();
       ++block) {
    const Interval part = overlap({block->at, block->stored.bytes()}, bytes);
    if (part.count > 0) visit(*block, Interval{part.first - block->at, part.count});
  }
}

void StoredInput::read(std::size_t item, std::size_t first, std::span<std::byte> to) {
  const Interval bytes{first * element_bytes, to.size()};
  ahead_.around({lengths().start(item) * element_bytes + bytes.first, bytes.count}, [&] {
    for_each_block(item, bytes, [&](const SpanBlock& block, Interval own) {
      std::byte* data = &to[block.at + own.first - bytes.first];
      signals_->storage()->with_file(block.stored.file(), [&](const Bytes& file) {
        block.stored.read(file, own.first, {data, own.count});
      });
      const std::size_t padded = round_up(own.count, element_bytes);
      std::memset(data + own.count, 0, padded - own.count);
      // The host's stage looks at the samples that it has made anyway.
      if (check_ != nullptr && backend_ == Backend::cuda) inspect(item, block, own, data);
    });
  });
}

void StoredInput::ask_ahead(Interval bytes) const {
  for (std::size_t item = lengths().item_at(bytes.first / element_bytes);
       item < lengths().count() && lengths().start(item) * element_bytes < bytes.end(); ++item) {
    const std::size_t start = lengths().start(item) * element_bytes;
    const std::size_t first = std::max(start, bytes.first);
    for_each_block(item, {first - start, bytes.end() - first},
                   [&](const SpanBlock& block, Interval own) {
                     // The other channels between a sparse block's runs could be far more than it
                     // wants.
                     const Interval in_file = block.stored.in_file(own);
                     if (in_file.count > 4 * own.count) return;
                     signals_->storage()->with_file(block.stored.file(), [&](const Bytes& file) {
                       file.will_need(in_file.first, in_file.count);
                     });
                   });
  }
}

void StoredInput::inspect(std::size_t item, const SpanBlock& block, Interval own,
                          const std::byte* data) const {
  constexpr std::size_t at_once = 8192;
  const DType number = number_type(plan_->stored_type());
  const std::size_t parts = parts_of(plan_->stored_type());
  const std::size_t width = spans_.samples(item).count;
  std::vector<double> buffer;
  for (std::size_t next_row = block.rows.first; PackedRows rows : block.stored.rows()) {
    for (std::size_t row = 0; row < rows.rows; ++row, ++next_row) {
      const std::size_t end = rows.numbers_before(row, own.end());
      PackedRows at_hand = rows;
      at_hand.offset -= own.first;
      for (std::size_t first = rows.numbers_before(row, own.first); first < end; first += at_once) {
        const std::size_t size = std::min(at_once, end - first) * number.bytes;
        std::span<const std::byte> numbers(data + at_hand.place(row, first), size);
        if (!rows.is_unpacked(number)) {
          buffer.resize(at_once);
          const auto unpacked = std::as_writable_bytes(std::span(buffer)).first(size);
          unpack_row(data, at_hand, row, first, number, unpacked);
          numbers = unpacked;
        }
        check_->inspect(item, next_row * width + block.columns.first + first / parts, numbers);
      }
    }
  }
}

void StoredInput::shape_chunks(JobOptions& options, std::size_t room) {
  std::size_t most = 0;
  for (std::size_t item = 0, sum = 0; item < lengths().count(); ++item) {
    const std::size_t own = decoding_scratch_bytes(spans_, item);
    if (sum > 0 && sum + own > std::min(room / 2, most_decoding_scratch)) {
      options.breaks.push_back(item);
      sum = 0;
    }
    most = std::max(most, sum += own);
  }
  std::ranges::sort(options.breaks);
  options.breaks.erase(std::ranges::unique(options.breaks).begin(), options.breaks.end());
  options.scratch_bytes_per_chunk += most;
}

// Decoding FLAC takes a GPU about as long for some thousand frames as for one.
std::size_t StoredInput::least_chunk_bytes() const {
  const std::size_t all =
      lengths().total() * element_bytes + plan_->planes().total() * plan_->chain().planes().bytes;
  const bool has_flac = std::ranges::any_of(
      spans_.blocks(), [](const SpanBlock& block) { return block.stored.flac().has_value(); });
  return has_flac ? std::clamp(all / 8, 16 * MiB, 128 * MiB) : 0;
}

template <class ChunkType>
std::vector<const std::byte*> StoredInput::decode(const ChunkType& chunk,
                                                  const AnyItems& bytes) const {
  std::vector<const std::byte*> spans = decode_spans(chunk, spans_, bytes, *signals_);
  if constexpr (std::is_same_v<ChunkType, HostChunk>) {
    for (std::size_t i = 0; check_ != nullptr && i < chunk.count; ++i)
      check_->inspect(chunk.first + i, 0, {spans[i], spans_.sample_bytes(chunk.first + i)});
  }
  return spans;
}

template std::vector<const std::byte*> StoredInput::decode(const HostChunk&, const AnyItems&) const;
template std::vector<const std::byte*> StoredInput::decode(const CudaChunk&, const AnyItems&) const;

}  // namespace planeflow::detail
