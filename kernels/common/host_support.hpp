#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <planeflow/chunk.hpp>
#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// Sets each value of a tile to `plane(row, column)`. Inlined into a kernel in `HWY_NAMESPACE`, it
/// gets that kernel's vectors.
template <class Plane>
[[gnu::always_inline]] inline void fill_tile(const TileView<float> tile, const Plane plane) {
  for (std::size_t row = tile.rows.first; row < tile.rows.end(); ++row) {
    float* __restrict out = &tile(row, tile.columns.first);
    for (std::size_t i = 0; i < tile.columns.count; ++i)
      out[i] = plane(row, tile.columns.first + i);
  }
}

/// Read-only tables that all lanes of a job share. Each lane keeps them for later jobs.
template <class Tables>
class SharedTables {
 public:
  template <class Make>
  Tables& get(const HostChunk& chunk, const std::string& key, const Make& make) {
    return *chunk.state<std::shared_ptr<Tables>>(key, [&] {
      const std::scoped_lock lock(mutex_);
      std::shared_ptr<Tables> tables = known_[key].lock();
      if (!tables) known_[key] = tables = make();
      return tables;
    });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Tables>> known_;
};

}  // namespace planeflow::detail
