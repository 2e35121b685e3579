#pragma once

// A binding with its type erased: what the typed headers hand to the compiled engine.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/detail/combination.hpp>
#include <planeflow/detail/variant.hpp>
#include <planeflow/items.hpp>
#include <planeflow/source.hpp>

namespace planeflow {

/// What a halo holds beyond the job's ends. For the items a b c d, with a halo of two:
enum class Edge {
  zeros,    ///< 0 0 | a b c d | 0 0. Where items differ in length, they are empty.
  nearest,  ///< a a | a b c d | d d
  reflect,  ///< c b | a b c d | c b, as NumPy's "reflect".
  wrap,     ///< c d | a b c d | a b
};

/// A rectangle within an item: `rows` runs of `length` elements, of which the first starts at the
/// item's element `first`, and each other one `pitch` elements after the one before.
struct Region {
  std::size_t item = 0;
  std::size_t first = 0;
  std::size_t length = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
};

/// Sees whole elements of `item` from its element `first` on, and throws to refuse them.
using Inspector =
    std::function<void(std::size_t item, std::size_t first, std::span<const std::byte> elements)>;

namespace detail {

struct BindingSpec;
struct ResidentData;

enum class Role { input, output, inout, constant, accumulate, append, carry };

/// Items of one length. Without a count, as many as the memory holds or the other bindings have.
struct EqualItems {
  std::optional<std::size_t> count{};
  std::size_t length = 1;
};

/// Where a binding's data is.
namespace place {

/// One range of memory.
struct Range {
  std::byte* base = nullptr;
  /// In elements, where it is known.
  std::optional<std::size_t> capacity{};
  /// The caller gave plain values, and no item length.
  bool flat = false;
};

/// Memory of its own for each item.
struct Separate {
  std::shared_ptr<const std::vector<std::byte*>> items;
};

struct FromSource {
  std::shared_ptr<Source> source;
};

/// `open` is called for each job.
struct ToSink {
  std::function<std::shared_ptr<Sink>()> open;
};

/// The function of `produce` or `consume`. It becomes a source or a sink when the job starts.
struct Function {
  std::function<void(std::size_t first, const RawItems&)> call;
};

/// The elements are those of `list` in `whole`, one region after another.
struct Regions {
  std::shared_ptr<const BindingSpec> whole;
  std::shared_ptr<const std::vector<Region>> list;
  /// The number of elements in each region.
  Lengths sizes;
};

/// Item `i` starts at element `start(i)` of `whole`, if that is packed. The starts never fall.
struct Windows {
  std::shared_ptr<const BindingSpec> whole;
  std::function<std::size_t(std::size_t item)> start;
  /// Whether it is fewer bytes to send `whole` than the windows.
  bool overlap = false;
};

/// Item `i` is element `i` of each item of `whole`. A chunk holds them row by row.
struct Columns {
  std::shared_ptr<const BindingSpec> whole;
};

/// The function of `produce_until`.
struct Endless {
  std::function<std::size_t(std::size_t first, const RawItems&)> fill;
};

struct Accumulated {
  /// The result.
  std::shared_ptr<const BindingSpec> whole;
  /// One element.
  std::vector<std::byte> identity;
  Combination combination;
};

struct AppendedToVector {
  const void* vector = nullptr;
  std::span<const std::byte> elements;
  std::function<void(const void* elements, std::size_t count)> add;
};

struct AppendedToRange {
  std::shared_ptr<const BindingSpec> whole;
  std::size_t* count = nullptr;
};

/// The position of `Where` in the list, from 1; or 0.
template <class Where, class... List>
constexpr int position_in() {
  int position = 0;
  return ((++position, std::is_same_v<Where, List>) || ...) ? position : 0;
}

template <class Where>
inline constexpr int kind =
    position_in<Where, Range, Separate, FromSource, ToSink, Function, Regions, Windows, Columns,
                Endless, Accumulated, AppendedToVector, AppendedToRange>();

}  // namespace place

/// One of the structs above, which copies share. A `std::variant` of so many would cost nvcc
/// seconds in every file, and a `std::any` compares names for each wrong guess.
class Place {
 public:
  Place(const place::Range& range = {}) : range_(range) {}

  template <class Where>
    requires(place::kind<Where> > place::kind<place::Range>)
  Place(Where where)
      : kind_(place::kind<Where>), other_(std::make_shared<Where>(std::move(where))) {}

  /// Null if it is another.
  template <class Where>
  [[nodiscard]] const Where* get() const {
    static_assert(place::kind<Where> > 0);
    if (kind_ != place::kind<Where>) return nullptr;
    if constexpr (std::is_same_v<Where, place::Range>) {
      return &range_;
    } else {
      return static_cast<const Where*>(other_.get());
    }
  }

 private:
  int kind_ = place::kind<place::Range>;
  /// The commonest needs no allocation.
  place::Range range_;
  std::shared_ptr<const void> other_;
};

struct Halo {
  std::size_t before = 0;
  std::size_t after = 0;
  Edge edge = Edge::zeros;

  [[nodiscard]] bool empty() const { return before == 0 && after == 0; }
};

struct BindingSpec {
  Role role = Role::input;
  DType dtype{};
  std::variant<EqualItems, Lengths> items{};
  Place place{};

  // What the caller has added with a modifier. The planner refuses those that do not suit.
  std::optional<std::size_t> stride{};
  Halo halo{};
  bool in_order = false;
  Inspector inspect{};
  /// The job's items for each of its own.
  std::size_t per = 1;

  /// Set if the memory is a resident's, which it keeps alive.
  std::shared_ptr<ResidentData> resident{};

  /// Null if the data is elsewhere.
  template <class Where>
  [[nodiscard]] const Where* at() const {
    return place.get<Where>();
  }

  void set_stride(std::size_t elements, std::size_t count);
};

}  // namespace detail
}  // namespace planeflow
