// Runs the decoder's passes on one thread.

#include <algorithm>
#include <array>
#include <memory>

#include "flac/checksum.hpp"
#include "flac/locate.hpp"
#include "flac/output.hpp"
#include "flac/predictor.hpp"
#include "flac/residuals.hpp"

namespace planeflow::detail {

std::vector<std::size_t> decode_flac(std::span<const FlacWork> works, DType type,
                                     Span<std::byte> scratch) {
  const auto [tasks, tables] = flac::lay_out(works, type, scratch);
  if (tables.bucket_count == 0) return {};
  std::uninitialized_copy(tasks.begin(), tasks.end(), tables.tasks);
  std::fill_n(tables.buckets, tables.bucket_count + 1, 0);

  for (std::size_t piece = 0; piece < tables.piece_count; ++piece) {
    flac::Task& task = tables.tasks[tables.owner(&flac::Task::first_piece, piece)];
    for (std::size_t quad = 0; quad < flac::piece_quads; ++quad)
      flac::find_headers(tables, task, (piece - task.first_piece) * flac::piece_quads + quad);
  }
  for (std::size_t bucket = 0; bucket < tables.bucket_count; ++bucket)
    flac::link_frame(tables, bucket);

  std::array<std::uint32_t, flac::BitReader::warp_words> ring{};
  for (flac::Frame& frame : std::span(tables.frames, *tables.frame_count)) {
    flac::read_frame(tables, frame, ring.data());
    if (!frame.is_read) continue;
    for (std::uint32_t channel = 0; channel < tables.most_channels; ++channel)
      flac::restore_samples(tables, frame, channel);
    flac::write_samples(tables, frame, 0, 1);
    std::uint32_t checksum = 0;
    for (std::uint32_t lane = 0; lane < flac::warp_threads; ++lane)
      checksum ^= flac::checksum_share(tables, frame, lane);
    if (checksum != 0) tables.tasks[frame.task].is_refused = 1;
  }
  return flac::refused_works({tables.tasks, tables.task_count});
}

}  // namespace planeflow::detail
