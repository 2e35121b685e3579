#include "run/stored_input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <tuple>
#include <type_traits>
#include <utility>

#include <planeflow/scratch.hpp>

#if PLANEFLOW_HAS_CUDA
#include "common/cuda_check.hpp"
#endif

namespace planeflow::detail {
namespace {

/// The job's bytes are cut between such elements, and so never within a sample.
struct StoredElement {
  std::byte bytes[48];
};
constexpr std::size_t element_bytes = sizeof(StoredElement);

/// A source reads many spans of one file that are smaller than this in fewer calls.
constexpr std::size_t smallest_mean_span = 8 * KiB;
constexpr std::size_t few_spans = 4096;
/// For the samples of one chunk, on a GPU.
constexpr std::size_t most_decoding_scratch = 512 * MiB;

/// The signals and the samples that an item reads.
std::pair<Interval, Interval> read_by(const JobPlan& plan, std::size_t item) {
  if (plan.is_uniform()) return {{item, 1}, {0, plan.index().signals()[item]}};
  return {plan.items()[item].span.channels, plan.items()[item].span.stored};
}

/// Adds the blocks of a span's samples from `done` on, as far as one file of each signal has them.
/// Returns false if some are not stored in a form that the back end takes.
bool add_blocks(const Storage& storage, const JobPlan& plan, Backend backend, Interval signals,
                Interval samples, std::size_t done, std::vector<StoredInput::Block>& blocks) {
  const std::size_t parts = parts_of(plan.stored_type());
  const std::size_t sample = samples.first + done;
  std::vector<StoredSignal> together;
  StoredPart part;
  const auto add_block = [&](std::size_t end) {
    const std::size_t count = std::min(part.held.end(), samples.end()) - sample;
    const StoredBlock stored(storage, together, part.length,
                             {(sample - part.held.first) * parts, count * parts},
                             number_type(plan.stored_type()));
    blocks.push_back(
        {stored, {end - together.size(), together.size()}, {done, count}, part.length});
    together.clear();
  };
  for (std::size_t row = 0; row < signals.count; ++row) {
    const std::size_t signal = signals.first + row;
    const auto next = storage.part(signal, plan.index().signals()[signal], sample, backend);
    if (!next || (next->signal.flac == nullptr && !can_unpack(next->signal.format.dtype)))
      return false;
    if (row > 0 && !(are_interleaved(together[0], next->signal) &&
                     are_interleaved(together.back(), next->signal))) {
      add_block(row);
    }
    part = *next;
    together.push_back(part.signal);
  }
  add_block(signals.count);
  return true;
}

std::optional<StoredInput::Blocks> find_blocks(const Storage& storage, const JobPlan& plan,
                                               Backend backend) {
  StoredInput::Blocks blocks;
  std::vector<std::size_t> counts;
  std::vector<std::size_t> lengths;
  for (std::size_t item = 0, all_bytes = 0, following = 0; item < plan.count(); ++item) {
    const auto [signals, samples] = read_by(plan, item);
    const std::size_t before = blocks.all.size();
    std::size_t at = 0;
    for (std::size_t done = 0; done < samples.count; done = blocks.all.back().columns.end()) {
      if (!add_blocks(storage, plan, backend, signals, samples, done, blocks.all))
        return std::nullopt;
    }
    for (StoredInput::Block& block : std::span(blocks.all).subspan(before))
      block.at = std::exchange(at, at + round_up(block.stored.bytes(), element_bytes));
    counts.push_back(blocks.all.size() - before);
    lengths.push_back(at / element_bytes);
    all_bytes += at;
    const bool follows =
        before > 0 && blocks.all.back().stored.file() == blocks.all[before - 1].stored.file();
    following += follows ? 1 : 0;
    if (following >= few_spans && all_bytes < following * smallest_mean_span) return std::nullopt;
  }
  blocks.of_span = Lengths(counts);
  blocks.lengths = Lengths(lengths);
  return blocks;
}

/// Whether blocks that hold few of their files' channels make this job, or those that will follow
/// it, pass over the files again and again. A source separates the channels once for all of them.
bool repeats_passes(const StoredInput::Blocks& blocks) {
  struct OfFile {
    Interval bytes{};
    std::size_t cost = 0;
    std::size_t samples = 0;
    std::size_t length = 0;
  };
  std::map<std::size_t, OfFile> files;
  for (const StoredInput::Block& each : blocks.all) {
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

/// Whether such numbers can only give samples that are within the limit, and either flat or large
/// enough to be squared.
bool is_always_sound(const SampleFormat& format, float limit) {
  const double step = std::abs(format.scale);
  const double largest = std::ldexp(step, 8 * static_cast<int>(format.dtype.bytes));
  const double least = format.dtype.kind == DType::Kind::signed_integer ? -largest / 2 : 0;
  const double from = std::copysign(1.0, format.scale) * format.offset + least;
  return format.dtype.kind != DType::Kind::floating && step * step >= 16 * smallest_safe_plane &&
         std::max(std::abs(from), std::abs(from + largest)) <= limit;
}

std::vector<std::size_t> decode_frames(const HostChunk& /*chunk*/, std::span<const FlacWork> works,
                                       DType type, Span<std::byte> scratch) {
  return decode_flac(works, type, scratch);
}

void put_samples(const HostChunk& /*chunk*/, std::span<const std::byte> from, std::byte* to) {
  std::ranges::copy(from, to);
}

#if PLANEFLOW_HAS_CUDA
std::vector<std::size_t> decode_frames(const CudaChunk& chunk, std::span<const FlacWork> works,
                                       DType type, Span<std::byte> scratch) {
  return decode_flac(chunk, works, type, scratch);
}

void put_samples(const CudaChunk& chunk, std::span<const std::byte> from, std::byte* to) {
  check_cuda(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, chunk.stream),
             "uploading decoded samples");
  check_cuda(cudaStreamSynchronize(chunk.stream), "work on the GPU");
}
#endif

}  // namespace

std::optional<StoredSignal> first_stored(const Source& signals, const JobPlan& plan,
                                         Backend backend) {
  if (signals.storage() == nullptr || plan.plan().count() == 0) return std::nullopt;
  return signals.storage()->of(plan.source(0).signal, backend);
}

std::shared_ptr<StoredInput> StoredInput::of(std::shared_ptr<Source> signals, const JobPlan& plan,
                                             const TilingContext& context, SampleCheck& check) {
  if (plan.splits_interleaved()) return nullptr;
  std::optional<Blocks> blocks = find_blocks(*signals->storage(), plan, context.backend);
  if (!blocks || repeats_passes(*blocks)) return nullptr;
  auto input = std::make_shared<StoredInput>(std::move(signals), plan, context.backend, check,
                                             std::move(*blocks));
  for (std::size_t item = 0; context.backend == Backend::cuda && item < plan.count(); ++item) {
    if (input->lengths()[item] * element_bytes + input->scratch_bytes(item) > context.room)
      return nullptr;
  }
  return input;
}

StoredInput::StoredInput(std::shared_ptr<Source> signals, const JobPlan& plan, Backend backend,
                         SampleCheck& check, Blocks blocks)
    : Source(dtype_of<StoredElement>, blocks.lengths),
      signals_(std::move(signals)),
      plan_(&plan),
      backend_(backend),
      blocks_(std::move(blocks)),
      ahead_(lengths().total() * element_bytes, [this](Interval bytes) { ask_ahead(bytes); }) {
  const DType number = number_type(plan.stored_type());
  for (const Block& block : blocks_.all) {
    has_flac_ = has_flac_ || block.stored.flac();
    for (const PackedRows& rows : block.stored.rows()) {
      if (number == dtype_of<double> ||
          (number == dtype_of<float> && !is_always_sound(rows.format, check.limit()))) {
        check_ = &check;
      }
    }
  }
}

std::span<const StoredInput::Block> StoredInput::blocks_of(std::size_t item) const {
  return std::span(blocks_.all).subspan(blocks_.of_span.start(item), blocks_.of_span[item]);
}

bool StoredInput::is_unpacked(std::size_t item) const {
  const std::span<const Block> blocks = blocks_of(item);
  return blocks.size() == 1 && blocks[0].stored.rows().size() == 1 &&
         blocks[0].stored.rows()[0].is_unpacked(number_type(plan_->stored_type()));
}

std::size_t StoredInput::sample_bytes(std::size_t item) const {
  const auto [signals, samples] = read_by(*plan_, item);
  return signals.count * samples.count * plan_->stored_type().bytes;
}

std::size_t StoredInput::scratch_bytes(std::size_t item) const {
  std::size_t sum = is_unpacked(item) ? 0 : carved_bytes<std::byte>(sample_bytes(item));
  for (const Block& block : blocks_of(item)) {
    if (!block.stored.flac()) continue;
    // As `decode` takes the rows.
    const bool is_narrow = block.columns.count < read_by(*plan_, item).second.count;
    sum += (is_narrow ? block.rows.count : 1) * flac_scratch_bytes(*block.stored.flac());
  }
  return sum;
}

template <class Visit>
void StoredInput::for_each_block(std::size_t item, Interval bytes, const Visit& visit) const {
  const std::span<const Block> blocks = blocks_of(item);
  auto block = std::ranges::upper_bound(blocks, bytes.first, {}, &Block::at);
  for (block -= block != blocks.begin(); block != blocks.end() && block->at < bytes.end();
       ++block) {
    const Interval part = overlap({block->at, block->stored.bytes()}, bytes);
    if (part.count > 0) visit(*block, Interval{part.first - block->at, part.count});
  }
}

void StoredInput::read(std::size_t item, std::size_t first, std::span<std::byte> to) {
  const Interval bytes{first * element_bytes, to.size()};
  ahead_.around({lengths().start(item) * element_bytes + bytes.first, bytes.count}, [&] {
    for_each_block(item, bytes, [&](const Block& block, Interval own) {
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
                   [&](const Block& block, Interval own) {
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

void StoredInput::inspect(std::size_t item, const Block& block, Interval own,
                          const std::byte* data) const {
  constexpr std::size_t at_once = 8192;
  const DType number = number_type(plan_->stored_type());
  const std::size_t parts = parts_of(plan_->stored_type());
  const std::size_t width = read_by(*plan_, item).second.count;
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

std::vector<std::byte> StoredInput::read_samples(std::size_t item, const Block& block,
                                                 Interval rows) const {
  const auto [signals, samples] = read_by(*plan_, item);
  const std::size_t width = block.columns.count * plan_->stored_type().bytes;
  std::vector<std::byte> all(rows.count * width);
  for (std::size_t row = 0; row < rows.count; ++row) {
    signals_->read(signals.first + block.rows.first + rows.first + row,
                   samples.first + block.columns.first, std::span(all).subspan(row * width, width));
  }
  return all;
}

void StoredInput::shape_chunks(JobOptions& options, std::size_t room) {
  std::size_t most = 0;
  for (std::size_t item = 0, sum = 0; item < lengths().count(); ++item) {
    const std::size_t own = scratch_bytes(item);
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
  return has_flac_ ? std::clamp(all / 8, 16 * MiB, 128 * MiB) : 0;
}

template <class ChunkType>
std::vector<const std::byte*> StoredInput::decode(const ChunkType& chunk,
                                                  const AnyItems& bytes) const {
  const DType number = number_type(plan_->stored_type());
  std::size_t needed = 0;
  for (std::size_t i = 0; i < chunk.count; ++i) needed += scratch_bytes(chunk.first + i);
  Span<std::byte> scratch(needed > 0 ? chunk.template scratch<std::byte>(needed) : nullptr, needed);

  std::vector<const std::byte*> spans;
  std::vector<UnpackWork> plain;
  std::vector<FlacWork> frames;
  std::vector<std::tuple<std::size_t, const Block*, Interval>> origins;
  const auto* from = static_cast<const std::byte*>(bytes.data());
  for (std::size_t item = chunk.first; item < chunk.first + chunk.count; ++item) {
    const std::byte* own = std::exchange(from, from + lengths()[item] * element_bytes);
    if (is_unpacked(item)) {
      spans.push_back(own);
      continue;
    }
    auto* span = carve<std::byte>(scratch, sample_bytes(item));
    spans.push_back(span);
    const std::size_t width = read_by(*plan_, item).second.count;
    for (const Block& block : blocks_of(item)) {
      const std::size_t pitch = width * plan_->stored_type().bytes;
      std::byte* to =
          span + block.rows.first * pitch + block.columns.first * plan_->stored_type().bytes;
      // A work's rows are packed, so each row of a block that is narrower than its span is a work.
      const std::size_t at_once = block.columns.count < width ? 1 : block.rows.count;
      const std::optional<FlacWork>& flac = block.stored.flac();
      for (std::size_t row = 0; flac && row < flac->rows; row += at_once) {
        FlacWork& work = frames.emplace_back(*flac);
        work.bytes = own + block.at;
        work.rows = static_cast<std::uint32_t>(at_once);
        work.channel_of_row[0] = flac->channel_of_row[row];
        work.out = to + row * pitch;
        origins.emplace_back(item, &block, Interval{row, at_once});
      }
      for (const PackedRows& rows : block.stored.rows()) {
        for (std::size_t row = 0; row < rows.rows; row += at_once) {
          PackedRows some = rows;
          some.rows = std::min(at_once, rows.rows);
          some.offset += row * rows.row_step;
          plain.push_back({own + block.at, some, std::exchange(to, to + some.rows * pitch)});
        }
      }
    }
  }
  unpack(chunk, plain, number);
  if (!frames.empty()) {
    for (const std::size_t failed : decode_frames(chunk, frames, number, scratch)) {
      const auto [item, block, rows] = origins[failed];
      put_samples(chunk, read_samples(item, *block, rows), frames[failed].out);
    }
  }
  if (needed > 0) ChunkAccess::end_decoding(chunk);
  if constexpr (std::is_same_v<ChunkType, HostChunk>) {
    for (std::size_t i = 0; check_ != nullptr && i < chunk.count; ++i)
      check_->inspect(chunk.first + i, 0, {spans[i], sample_bytes(chunk.first + i)});
  }
  return spans;
}

template std::vector<const std::byte*> StoredInput::decode(const HostChunk&, const AnyItems&) const;
#if PLANEFLOW_HAS_CUDA
template std::vector<const std::byte*> StoredInput::decode(const CudaChunk&, const AnyItems&) const;
#else
template <>
std::vector<const std::byte*> StoredInput::decode(const CudaChunk&, const AnyItems&) const {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace planeflow::detail
