#include "run/stored_decoding.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/scratch.hpp>

#include "stored/means.hpp"

#if PLANEFLOW_HAS_CUDA
#include "common/cuda_check.hpp"
#endif

namespace planeflow::detail {
namespace {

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
  upload_now(from, to, chunk.stream);
}
#endif

/// Whether a span's bytes are its samples already.
bool needs_no_decoding(const StoredSpans& spans, std::size_t item) {
  const std::span<const SpanBlock> blocks = spans.blocks_of(item);
  return blocks.size() == 1 && blocks[0].terms == 1 && blocks[0].stored.rows().size() == 1 &&
         blocks[0].stored.rows()[0].is_unpacked(number_type(spans.type()));
}

/// A work's rows are packed, so each row of a block that is narrower than its span is a work.
std::size_t rows_of_a_work(const SpanBlock& block, std::size_t width) {
  return block.terms * (block.columns.count < width ? 1 : block.rows.count);
}

/// The works of one chunk.
class Decoding {
 public:
  Decoding(const StoredSpans& spans, Span<std::byte> scratch) : spans_(&spans), scratch_(scratch) {}

  /// Returns where the span's samples will be.
  const std::byte* add(std::size_t item, const std::byte* bytes) {
    if (needs_no_decoding(*spans_, item)) return bytes;
    auto* samples = carve<std::byte>(scratch_, spans_->sample_bytes(item));
    const std::size_t width = spans_->samples(item).count;
    for (const SpanBlock& block : spans_->blocks_of(item)) {
      add_block(
          block, bytes + block.at, width,
          {{spans_->signals(item).first + block.rows.first, block.rows.count},
           {spans_->samples(item).first + block.columns.first, block.columns.count},
           samples + (block.rows.first * width + block.columns.first) * spans_->type().bytes});
    }
    return samples;
  }

  template <class ChunkType>
  void run(const ChunkType& chunk, Source& signals) {
    const DType number = number_type(spans_->type());
    auto* table = carve<RowMean>(scratch_, means_.size());
    unpack(chunk, plain_, number);
    std::vector<Target> doubted;
    if (!frames_.empty()) {
      for (const std::size_t failed : decode_frames(chunk, frames_, number, scratch_))
        doubted.push_back(of_frames_[failed]);
    }
    if (!means_.empty()) take_means(chunk, means_, table);
    for (std::size_t i = 0; i < means_.size(); ++i) {
      if (means_[i].may_cancel()) doubted.push_back(of_means_[i]);
    }
    for (const auto& [rows, samples, to] : doubted) {
      const std::size_t width = samples.count * spans_->type().bytes;
      std::vector<std::byte> all(rows.count * width);
      for (std::size_t row = 0; row < rows.count; ++row)
        signals.read(rows.first + row, samples.first, std::span(all).subspan(row * width, width));
      put_samples(chunk, all, to);
    }
  }

 private:
  /// Some samples of the source, and where the first goes.
  struct Target {
    Interval signals;
    Interval samples;
    std::byte* to = nullptr;
  };

  void add_block(const SpanBlock& block, const std::byte* bytes, std::size_t width,
                 const Target& target) {
    const std::size_t at_once = rows_of_a_work(block, width);
    std::size_t pitch = width * spans_->type().bytes;
    std::byte* to = target.to;
    if (block.terms > 1) {
      auto* terms = carve<float>(scratch_, block.terms * block.columns.count);
      means_.push_back({terms, block.terms, block.columns.count, reinterpret_cast<float*>(to)});
      of_means_.push_back(target);
      to = reinterpret_cast<std::byte*>(terms);
      pitch = block.columns.count * sizeof(float);
    }
    const std::optional<FlacWork>& flac = block.stored.flac();
    for (std::size_t row = 0; flac && row < flac->rows; row += at_once) {
      FlacWork& work = frames_.emplace_back(*flac);
      work.bytes = bytes;
      work.rows = static_cast<std::uint32_t>(at_once);
      work.channel_of_row[0] = flac->channel_of_row[row];
      work.out = to + row * pitch;
      of_frames_.push_back({{target.signals.first + row, at_once / block.terms},
                            target.samples,
                            target.to + row * pitch});
    }
    for (const PackedRows& rows : block.stored.rows()) {
      for (std::size_t row = 0; row < rows.rows; row += at_once) {
        PackedRows some = rows;
        some.rows = std::min(at_once, rows.rows);
        some.offset += row * rows.row_step;
        plain_.push_back({bytes, some, std::exchange(to, to + some.rows * pitch)});
      }
    }
  }

  const StoredSpans* spans_;
  Span<std::byte> scratch_;
  std::vector<UnpackWork> plain_;
  std::vector<FlacWork> frames_;
  std::vector<Target> of_frames_;
  std::vector<RowMean> means_;
  std::vector<Target> of_means_;
};

template <class ChunkType>
std::vector<const std::byte*> decode_on(const ChunkType& chunk, const StoredSpans& spans,
                                        const AnyItems& bytes, Source& signals) {
  std::size_t needed = 0;
  for (std::size_t i = 0; i < chunk.count; ++i)
    needed += decoding_scratch_bytes(spans, chunk.first + i);
  Decoding decoding(spans,
                    {needed > 0 ? chunk.template scratch<std::byte>(needed) : nullptr, needed});
  std::vector<const std::byte*> samples;
  const auto* from = static_cast<const std::byte*>(bytes.data());
  for (std::size_t item = chunk.first; item < chunk.first + chunk.count; ++item) {
    samples.push_back(decoding.add(item, from));
    from += spans.lengths()[item] * element_bytes;
  }
  if (needed == 0) return samples;
  decoding.run(chunk, signals);
  ChunkAccess::end_decoding(chunk);
  return samples;
}

}  // namespace

std::size_t decoding_scratch_bytes(const StoredSpans& spans, std::size_t item) {
  if (needs_no_decoding(spans, item)) return 0;
  std::size_t sum = carved_bytes<std::byte>(spans.sample_bytes(item));
  for (const SpanBlock& block : spans.blocks_of(item)) {
    if (block.terms > 1)
      sum += carved_bytes<float>(block.terms * block.columns.count) + carved_bytes<RowMean>(1);
    if (const std::optional<FlacWork>& flac = block.stored.flac())
      sum +=
          flac->rows / rows_of_a_work(block, spans.samples(item).count) * flac_scratch_bytes(*flac);
  }
  return sum;
}

std::vector<const std::byte*> decode_spans(const HostChunk& chunk, const StoredSpans& spans,
                                           const AnyItems& bytes, Source& signals) {
  return decode_on(chunk, spans, bytes, signals);
}

#if PLANEFLOW_HAS_CUDA
std::vector<const std::byte*> decode_spans(const CudaChunk& chunk, const StoredSpans& spans,
                                           const AnyItems& bytes, Source& signals) {
  return decode_on(chunk, spans, bytes, signals);
}
#else
std::vector<const std::byte*> decode_spans(const CudaChunk& /*chunk*/, const StoredSpans& /*spans*/,
                                           const AnyItems& /*bytes*/, Source& /*signals*/) {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace planeflow::detail
