// What bounds a job from files, for from_files.py. It prints the median seconds of the best form.
// Usage: files-alone upload|direct|flac FILE...

#include <FLAC/stream_decoder.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include <planeflow/machine.hpp>
#include <planeflow/memory.hpp>

#include "plain_cuda.hpp"

namespace {

using namespace bench;
using Files = std::vector<std::string>;
constexpr std::size_t mebibyte = std::size_t{1} << 20U;

struct Piece {
  const char* file;
  std::size_t offset;
  std::size_t bytes;
};

std::vector<Piece> pieces_of(const Files& files, std::size_t most) {
  std::vector<Piece> pieces;
  for (const std::string& file : files) {
    const std::size_t size = std::filesystem::file_size(file);
    for (std::size_t at = 0; at < size; at += most)
      pieces.push_back({file.c_str(), at, std::min(most, size - at)});
  }
  return pieces;
}

void read_piece(const Piece& piece, std::byte* to, std::size_t room, int flags) {
  const int file = open(piece.file, O_RDONLY | flags);
  const ssize_t got = pread(file, to, room, static_cast<off_t>(piece.offset));
  close(file);
  if (got != static_cast<ssize_t>(piece.bytes))
    throw std::runtime_error(fmt::format("cannot read {}", piece.file));
}

/// Gives a thread the number of its next task, or `count` if none is left.
using NextTask = std::function<std::size_t()>;

/// The threads are started outside the clock.
double seconds_on(std::size_t threads, std::size_t count, std::size_t rounds,
                  const std::function<void(std::size_t thread, const NextTask&)>& work) {
  std::vector<double> seconds;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::atomic<std::size_t> next = 0;
    std::barrier all(static_cast<std::ptrdiff_t>(threads + 1));
    std::vector<std::jthread> pool;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      pool.emplace_back([&, thread] {
        all.arrive_and_wait();
        work(thread, [&] { return std::min(next++, count); });
        all.arrive_and_wait();
      });
    }
    all.arrive_and_wait();
    const auto began = std::chrono::steady_clock::now();
    all.arrive_and_wait();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  }
  std::ranges::sort(seconds);
  return seconds[rounds / 2];
}

/// Each thread reads into one of its two pinned slots while the other one is uploaded.
double upload_alone(const Files& files, std::size_t threads, std::size_t slot, std::size_t rounds) {
  const std::vector<Piece> pieces = pieces_of(files, slot);
  planeflow::HostArray<std::byte> slots(2 * threads * slot);
  std::ranges::fill(slots, std::byte{});
  const auto pinned = host_register(slots.data(), slots.size());
  const auto device = device_array<std::byte>(slots.size());
  std::vector<Stream> streams(2 * threads);
  std::ranges::generate(streams, new_stream);
  return seconds_on(threads, pieces.size(), rounds, [&](std::size_t thread, const NextTask& next) {
    for (std::size_t own = 2 * thread, piece = next(); piece < pieces.size(); piece = next()) {
      own ^= 1U;
      wait_for(streams[own]);
      read_piece(pieces[piece], &slots[own * slot], slot, 0);
      upload(device.get() + own * slot, &slots[own * slot], pieces[piece].bytes,
             streams[own].get());
    }
    wait_for(streams[2 * thread]);
    wait_for(streams[2 * thread + 1]);
  });
}

double direct_reads(const Files& files, std::size_t threads, std::size_t slot) {
  const std::vector<Piece> pieces = pieces_of(files, slot);
  planeflow::HostArray<std::byte> slots(threads * slot);
  std::ranges::fill(slots, std::byte{});
  return seconds_on(threads, pieces.size(), 1, [&](std::size_t thread, const NextTask& next) {
    for (std::size_t piece = next(); piece < pieces.size(); piece = next())
      read_piece(pieces[piece], &slots[thread * slot], slot, O_DIRECT);
  });
}

/// The samples stay in libFLAC's own buffers.
double decoding_alone(const Files& files, std::size_t threads) {
  return seconds_on(threads, files.size(), 3, [&](std::size_t /*thread*/, const NextTask& next) {
    const std::shared_ptr<FLAC__StreamDecoder> decoder(FLAC__stream_decoder_new(),
                                                       FLAC__stream_decoder_delete);
    for (std::size_t file = next(); file < files.size(); file = next()) {
      FLAC__stream_decoder_init_file(
          decoder.get(), files[file].c_str(),
          [](auto... /*frame*/) { return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE; }, nullptr,
          [](auto... /*error*/) { std::abort(); }, nullptr);
      if (FLAC__stream_decoder_process_until_end_of_stream(decoder.get()) == 0)
        throw std::runtime_error("cannot decode " + files[file]);
      FLAC__stream_decoder_finish(decoder.get());
    }
  });
}

double best_seconds(std::string_view kind, const Files& files) {
  const std::size_t cores = planeflow::usable_threads();
  if (kind == "flac") return decoding_alone(files, cores);
  if (kind == "direct")
    return std::min(direct_reads(files, 4, 8 * mebibyte), direct_reads(files, 16, 8 * mebibyte));
  // A quarter of the files shows which two forms are the quickest, and only those read all.
  const Files some(files.begin(), files.begin() + (std::ssize(files) + 3) / 4);
  std::vector<std::tuple<double, std::size_t, std::size_t>> forms;
  for (const std::size_t threads : {cores, cores - cores / 4}) {
    for (const std::size_t slot : {mebibyte, 2 * mebibyte, 4 * mebibyte})
      forms.emplace_back(upload_alone(some, threads, slot, 3), threads, slot);
  }
  std::ranges::sort(forms);
  double best = INFINITY;
  for (const auto& [trial, threads, slot] : std::span(forms).first(2))
    best = std::min(best, upload_alone(files, threads, slot, 3));
  return best;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("Usage: files-alone upload|direct|flac FILE...");
  fmt::print("{}\n", best_seconds(argv[1], Files(argv + 2, argv + argc)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
