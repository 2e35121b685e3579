#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace planeflow::detail {

/// Tables that take long to make, kept for the process by a key. The least recently used ones go
/// once all have more than some bytes. `Tables` has `bytes()`. Any thread may call `get`.
template <class Tables>
class Memo {
 public:
  /// Threads that want the same tables wait for the first of them to `make()` those.
  template <class Make>
  std::shared_ptr<const Tables> get(const std::string& key, const Make& make) {
    const std::shared_ptr<Entry> entry = find(key);
    const std::scoped_lock making(entry->making);
    if (!entry->tables) {
      entry->tables = std::make_shared<const Tables>(make());
      const std::scoped_lock lock(mutex_);
      entry->bytes = entry->tables->bytes();
    }
    return entry->tables;
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{128} << 20U;
  static constexpr std::size_t most_entries = 256;

  struct Entry {
    std::string key;
    std::size_t bytes = 0;
    std::mutex making;
    std::shared_ptr<const Tables> tables;
  };

  std::shared_ptr<Entry> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return entries_.front();
    }
    std::size_t bytes = 0;
    std::size_t count = 0;
    // A few stay whatever their size, since one job may need them by turns.
    entries_.remove_if([&](const std::shared_ptr<Entry>& entry) {
      bytes += entry->bytes;
      ++count;
      return count > 4 && (bytes > most_bytes || count >= most_entries);
    });
    entries_.push_front(std::make_shared<Entry>());
    entries_.front()->key = key;
    return entries_.front();
  }

  std::mutex mutex_;
  /// The most recently used one first.
  std::list<std::shared_ptr<Entry>> entries_;
};

}  // namespace planeflow::detail
