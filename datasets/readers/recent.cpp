#include "readers/recent.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_recent = 32;
constexpr std::size_t most_recent_large = 2;
constexpr std::size_t most_recent_bytes = 64 * detail::MiB;

struct RecentThing {
  const Recent* owner = nullptr;
  std::size_t key = 0;
  std::size_t bytes = 0;
  std::mutex mutex{};
  std::shared_ptr<void> value{};
};

using RecentThings = std::list<std::shared_ptr<RecentThing>>;

/// A thing is destroyed outside the lock, since it may hold another `Recent`.
struct RecentList {
  /// Moves what passes the limit into `dropped`.
  void trim(RecentThings& dropped) {
    std::size_t count = 0;
    std::size_t large = 0;
    std::size_t bytes = 0;
    for (auto next = things.begin(); next != things.end();) {
      const auto thing = next++;
      if (thing->use_count() > 1) continue;
      const bool fits = (*thing)->bytes > Recent::largest_small
                            ? ++large <= most_recent_large
                            : (bytes += (*thing)->bytes) <= most_recent_bytes;
      if (!fits || ++count > most_recent) dropped.splice(dropped.end(), things, thing);
    }
  }

  std::mutex mutex;
  /// The latest first.
  RecentThings things;
};

/// Never destroyed, so that a reader may be a static object. It is empty once all readers are gone.
RecentList& recent_list() {
  static auto* const list = new RecentList;
  return *list;
}

}  // namespace

Recent::~Recent() {
  if (!is_used_) return;
  RecentThings dropped;
  RecentList& list = recent_list();
  const std::scoped_lock lock(list.mutex);
  for (auto next = list.things.begin(); next != list.things.end();) {
    const auto thing = next++;
    if ((*thing)->owner == this) dropped.splice(dropped.end(), list.things, thing);
  }
}

bool Recent::has(std::size_t key) const {
  RecentList& list = recent_list();
  const std::scoped_lock lock(list.mutex);
  return std::ranges::any_of(
      list.things, [&](const auto& each) { return each->owner == this && each->key == key; });
}

std::shared_ptr<void> Recent::find(std::size_t key, std::size_t bytes,
                                   const std::function<std::shared_ptr<void>()>& make) const {
  is_used_ = true;
  std::shared_ptr<RecentThing> thing;
  {
    RecentThings dropped;
    RecentList& list = recent_list();
    const std::scoped_lock lock(list.mutex);
    const auto found = std::ranges::find_if(
        list.things, [&](const auto& each) { return each->owner == this && each->key == key; });
    if (found != list.things.end()) {
      thing = *found;
      list.things.splice(list.things.begin(), list.things, found);
    } else {
      thing = list.things.emplace_front(new RecentThing{this, key, bytes});
      list.trim(dropped);
    }
  }
  const std::scoped_lock lock(thing->mutex);
  if (!thing->value) thing->value = make();
  return {thing, thing->value.get()};
}

}  // namespace planeflow::datasets
