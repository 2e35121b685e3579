#pragma once

// Finds the key of a given rank among many that are never stored, on either back end. Each pass
// counts the next digit of the keys that begin as the wanted one does.
//
// `keys_of(line)` gives the keys of one search: their `rank()`, from 0, and
// `visit(worker, workers, count)`, which calls `count(key, times)` for one worker's share of them.

#include <cstdint>

#include <planeflow/lines.hpp>

namespace planeflow::detail {

/// A GPU's threads each keep their own counts, so its digits are short.
constexpr unsigned digit_bits_on(Backend backend) { return backend == Backend::host ? 11 : 4; }

template <unsigned digit_bits>
struct Search {
  static constexpr unsigned digits = 1U << digit_bits;

  /// The digits that are known, and at last the key.
  std::uint64_t key;
  /// Among the keys that begin with those.
  std::uint64_t rank;
  std::uint64_t counts[digits];
};

template <Backend backend>
using SearchOn = Search<digit_bits_on(backend)>;

template <unsigned digit_bits, class KeysOf>
struct StartSearch {
  KeysOf keys_of;
  Search<digit_bits>* searches;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*unused*/, std::size_t line) const {
    searches[line] = {0, keys_of(line).rank(), {}};
  }
};

template <unsigned digit_bits, class KeysOf>
struct CountDigits {
  KeysOf keys_of;
  Search<digit_bits>* searches;
  std::size_t workers;
  unsigned shift;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t worker) const {
    constexpr unsigned digits = Search<digit_bits>::digits;
    const std::uint64_t known = searches[line].key;
    std::uint64_t own[digits] = {};
    keys_of(line).visit(worker, workers, [&](std::uint64_t key, unsigned times) {
      key >>= shift;
      if (key >> digit_bits == known) own[key % digits] += times;
    });
    for (unsigned digit = 0; digit < digits; ++digit) {
      if (own[digit] > 0) add_count(searches[line].counts[digit], own[digit]);
    }
  }
};

template <unsigned digit_bits>
struct PickDigit {
  Search<digit_bits>* searches;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*unused*/, std::size_t line) const {
    Search<digit_bits>& search = searches[line];
    unsigned digit = 0;
    for (; digit + 1 < Search<digit_bits>::digits && search.rank >= search.counts[digit]; ++digit) {
      search.rank -= search.counts[digit];
    }
    search.key = search.key << digit_bits | digit;
    for (std::uint64_t& count : search.counts) count = 0;
  }
};

/// Leaves each line's `key` in `searches`, unless the job is cancelled.
template <class ChunkType, unsigned digit_bits, class KeysOf>
void select_keys(const ChunkType& chunk, std::size_t lines, std::size_t workers, unsigned key_bits,
                 const KeysOf& keys_of, Search<digit_bits>* searches) {
  for_each_index(chunk, 1, lines, StartSearch<digit_bits, KeysOf>{keys_of, searches});
  for (unsigned pass = (key_bits + digit_bits - 1) / digit_bits; pass-- > 0;) {
    const CountDigits<digit_bits, KeysOf> count{keys_of, searches, workers, pass * digit_bits};
    if constexpr (backend_of<ChunkType> == Backend::host) {
      for (std::size_t i = 0; i < lines * workers && !chunk.cancelled(); ++i) {
        count(i / workers, i % workers);
      }
    } else {
      for_each_index(chunk, lines, workers, count);
    }
    for_each_index(chunk, 1, lines, PickDigit<digit_bits>{searches});
  }
}

}  // namespace planeflow::detail
