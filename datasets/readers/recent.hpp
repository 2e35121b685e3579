#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {

/// What a reader has lately made at some cost, such as decoded samples or an open archive. A run
/// may have millions of readers, so all share one limit: besides what is in use, 32 things stay,
/// of which the small ones take 64 MiB together, and two are large.
class Recent {
 public:
  static constexpr std::size_t largest_small = 16 * detail::MiB;

  Recent() = default;
  Recent(const Recent&) = delete;
  Recent& operator=(const Recent&) = delete;
  ~Recent();

  /// This object's thing under `key`. If it has none, one thread calls `make` and the others wait.
  template <class Thing, class Make>
  [[nodiscard]] std::shared_ptr<Thing> get(std::size_t key, std::size_t bytes,
                                           const Make& make) const {
    return std::static_pointer_cast<Thing>(find(key, bytes, make));
  }

  [[nodiscard]] bool has(std::size_t key) const;

 private:
  [[nodiscard]] std::shared_ptr<void> find(
      std::size_t key, std::size_t bytes, const std::function<std::shared_ptr<void>()>& make) const;

  mutable std::atomic<bool> is_used_ = false;
};

}  // namespace planeflow::datasets
