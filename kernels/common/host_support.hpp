#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <planeflow/chunk.hpp>

#include "common/complex.hpp"

/// Compiles a hot loop also for wider vectors, to be chosen when the program starts.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define PLANEFLOW_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define PLANEFLOW_VECTORISED
#endif

namespace planeflow::detail {

/// `normalising_factor` of a finite signal's peak.
inline float normalising_factor(Span<const float> signal) {
  // As integers, whose maximum vectorises.
  std::int32_t peak = 0;
  for (const float x : signal) peak = std::max(peak, std::bit_cast<std::int32_t>(x) & 0x7fffffff);
  return normalising_factor(std::bit_cast<float>(peak));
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
