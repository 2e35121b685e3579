#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace planeflow::datasets {

/// Runs of planes, each from its first to before its end.
using Runs = std::vector<std::pair<std::size_t, std::size_t>>;

/// In ascending order, with those that touch joined.
inline Runs merged(Runs runs) {
  std::ranges::sort(runs);
  Runs joined;
  for (const auto& run : runs) {
    if (!joined.empty() && run.first <= joined.back().second) {
      joined.back().second = std::max(joined.back().second, run.second);
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

/// `runs` ascend.
inline bool contains(const Runs& runs, std::size_t plane) {
  const auto run = std::ranges::upper_bound(runs, plane, {}, &Runs::value_type::second);
  return run != runs.end() && run->first <= plane;
}

/// A run of finished planes, and where it goes when the inputs have changed.
struct Move {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t count = 0;
};

/// Calls `visit(from, to)` for each plane whose number changes, in an order in which none lands on
/// one that has yet to go. Both `from` and `to` ascend in `moves`.
template <class Visit>
void for_each_moved(const std::vector<Move>& moves, const Visit& visit) {
  for (const Move& move : moves) {
    for (std::size_t i = 0; i < move.count && move.to < move.from; ++i)
      visit(move.from + i, move.to + i);
  }
  for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
    for (std::size_t i = move->count; i > 0 && move->to > move->from; --i)
      visit(move->from + i - 1, move->to + i - 1);
  }
}

}  // namespace planeflow::datasets
