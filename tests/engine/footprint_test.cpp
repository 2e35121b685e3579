// Separate items in any order, against a count of who holds each element.

#include <algorithm>
#include <random>

#include "plan/footprint.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

using Spans = std::vector<std::span<int>>;

Spans some_spans(std::vector<int>& memory, std::mt19937& random) {
  Spans spans;
  for (std::size_t count = random() % 8; spans.size() < count;)
    spans.push_back(std::span(memory).subspan(random() % (memory.size() - 3)).first(random() % 4));
  if (random() % 2 == 0) std::ranges::sort(spans, {}, &std::span<int>::data);
  return spans;
}

/// Adds 1 to each of their elements, and returns whether one was not 0.
bool mark(const Spans& spans) {
  bool was_marked = false;
  for (const std::span<int> span : spans) {
    for (int& element : span) was_marked = element++ > 0 || was_marked;
  }
  return was_marked;
}

detail::Footprint footprint_of(const std::vector<AnyBinding>& bindings) {
  std::vector<detail::BoundData> bound;
  bound.reserve(bindings.size());
  for (const AnyBinding& binding : bindings)
    bound.push_back(detail::check_binding(detail::BindingAccess::spec(binding), {}));
  return detail::Footprint(bound);
}

TEST(Footprint, OfSeparateItemsClashesOnlyWhereAnElementIsShared) {
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  for (int round = 0; round < 2000; ++round) {
    std::vector<int> memory(80);
    const Spans written = some_spans(memory, random);
    const Spans read = some_spans(memory, random);
    if (mark(written)) {
      ASSERT_TRUE(
          refuses(Kind::invalid_argument, {"two items"}, [&] { footprint_of({output(written)}); }));
      continue;
    }
    const bool is_shared =
        std::ranges::any_of(read, [](auto span) { return std::ranges::count(span, 1) > 0; });
    using Clash = detail::Footprint::Clash;
    ASSERT_EQ(footprint_of({input(read)}).clash_with(footprint_of({output(written)})),
              is_shared ? Clash::reads_output : Clash::none);
    ASSERT_EQ(bool(refuses(Kind::invalid_argument, {"overlaps"},
                           [&] { footprint_of({input(read), output(written)}); })),
              is_shared);
  }
}

}  // namespace
}  // namespace planeflow::test
