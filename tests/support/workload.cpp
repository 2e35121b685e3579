#include "support/workload.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <span>

namespace planeflow::test {
namespace {

constexpr Word untouched = 0xa5a5a5a5;
constexpr std::size_t gap = 3;

/// A source or a sink over items in memory.
template <class Base>
class Over : public Base {
 public:
  Over(std::span<const std::span<Word>> items, const std::vector<std::size_t>& lengths)
      : Base(dtype_of<Word>, Lengths(lengths)), items_(items) {}

 protected:
  [[nodiscard]] std::byte* part(std::size_t item, std::size_t first, std::size_t bytes) const {
    EXPECT_EQ(bytes % sizeof(Word), 0U);
    EXPECT_LE(first + bytes / sizeof(Word), items_[item].size());
    return detail::as_bytes(items_[item].data() + first);
  }

 private:
  std::span<const std::span<Word>> items_;
};

struct WordSource final : Over<Source> {
  using Over::Over;
  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    std::copy_n(part(item, first, to.size()), to.size(), to.data());
  }
};

struct WordSink final : Over<Sink> {
  using Over::Over;
  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
    std::ranges::copy(from, part(item, first, from.size()));
  }
};

/// The item at `index`, by counting steps; `count` where the edge is zeros.
std::size_t neighbour(std::ptrdiff_t index, std::size_t count, Edge edge) {
  const auto last = static_cast<std::ptrdiff_t>(count) - 1;
  while (index < 0 || index > last) {
    if (edge == Edge::zeros) return count;
    if (edge == Edge::nearest || last == 0)
      index = std::clamp<std::ptrdiff_t>(index, 0, last);
    else if (edge == Edge::wrap)
      index += index < 0 ? last + 1 : -last - 1;
    else
      index = index < 0 ? -index : 2 * last - index;
  }
  return static_cast<std::size_t>(index);
}

/// The items of one binding. The last ends at a page that cannot be read or written.
class Side {
 public:
  Side(Form form, std::size_t count, std::size_t length)
      : form_(form), length_(length), calls_(count) {
    const bool ragged =
        form == Form::ragged || form == Form::ragged_function || form == Form::store;
    for (std::size_t item = 0; item < count; ++item) {
      // Some are empty, but never the first: equal lengths would have zeros beyond the ends.
      lengths_.push_back(!ragged || item == 0 ? length : pattern(item, length) % (length + 1));
    }
    const std::size_t spacing = form < Form::strided ? 0 : gap;
    const std::size_t words = std::reduce(lengths_.begin(), lengths_.end()) + count * spacing;
    const std::size_t bytes = detail::round_up((words + 1) * sizeof(Word), detail::page_bytes);
    memory_ = detail::map_pages(bytes + detail::page_bytes);
    mprotect(memory_.get() + bytes, detail::page_bytes, PROT_NONE);
    all_ = {reinterpret_cast<Word*>(memory_.get()), bytes / sizeof(Word)};
    std::ranges::fill(all_, untouched);
    Word* next = all_.last(words).data();
    for (const std::size_t each : lengths_) {
      items.emplace_back(next + spacing, each);
      next += spacing + each;
    }
    if (!items.empty()) first_ = items.front().data();
  }

  void fill(Word salt) {
    for (std::size_t item = 0; item < items.size(); ++item) {
      for (std::size_t i = 0; i < items[item].size(); ++i) items[item][i] = pattern(item + salt, i);
    }
  }

  /// Pins the items, or copies them to the device, if their form says so.
  void place(Rig& rig) {
    if (items.empty()) return;
    if (form_ == Form::pinned || form_ == Form::pinned_strided) {
      pin_ = rig.pin(first_,
                     static_cast<std::size_t>(all_.data() + all_.size() - first_) * sizeof(Word));
    } else if (form_ == Form::device || form_ == Form::device_strided) {
      on_device_.emplace(rig, all_);
      first_ = on_device_->data() + (first_ - all_.data());
    }
  }

  void fetch() {
    if (on_device_) std::ranges::copy(on_device_->values(), all_.begin());
  }

  /// `bind` is `input`, `output` or `inout`.
  template <class Bind>
  auto in_memory(const Bind& bind) {
    if (form_ == Form::separate || form_ == Form::ragged) return bind(items);
    const auto packed = bind(first_, items.size(), length_);
    return form_ >= Form::strided ? packed.stride(length_ + gap, items.size()) : packed;
  }

  auto as_input() {
    if (is_in_memory(form_)) return in_memory([](auto&&... where) { return input(where...); });
    if (form_ == Form::store) return input<Word>(std::make_shared<WordSource>(items, lengths_));
    const auto function = [this](std::size_t first, Items<Word> part) {
      visit(first, part, [&](auto own, auto given) { std::ranges::copy(own, given.begin()); });
    };
    if (form_ == Form::ragged_function) return produce<Word>(lengths_, function);
    const auto binding = produce<Word>(items.size(), length_, function);
    return form_ == Form::in_order ? binding.in_order() : binding;
  }

  auto as_output(bool in_place) {
    if (in_place) return in_memory([](auto&&... where) { return inout(where...); });
    if (is_in_memory(form_)) return in_memory([](auto&&... where) { return output(where...); });
    if (form_ == Form::store) return output<Word>(std::make_shared<WordSink>(items, lengths_));
    const auto function = [this](std::size_t first, Items<const Word> part) {
      visit(first, part, [&](auto own, auto given) { std::ranges::copy(given, own.begin()); });
    };
    if (form_ == Form::ragged_function) return consume<Word>(lengths_, function);
    const auto binding = consume<Word>(length_, function);
    return form_ == Form::in_order ? binding.in_order() : binding;
  }

  [[nodiscard]] std::size_t words_written() const {
    return all_.size() - static_cast<std::size_t>(std::ranges::count(all_, untouched));
  }

  [[nodiscard]] std::string broken_contract() const {
    if (words_written() > std::reduce(lengths_.begin(), lengths_.end())) return "a gap was written";
    if (misbehaved_) return "a call came out of order, or with a wrong length";
    for (std::size_t item = 0; item < items.size() && !is_in_memory(form_) && form_ != Form::store;
         ++item) {
      if (calls_[item] != 1) return fmt::format("item {} had {} calls", item, calls_[item].load());
    }
    return "";
  }

  std::vector<std::span<Word>> items;

 private:
  template <class T, class Copy>
  void visit(std::size_t first, Items<T> part, const Copy& copy) {
    if (form_ == Form::in_order && first != due_) misbehaved_ = true;
    for (std::size_t i = 0; i < part.count(); ++i) {
      ++calls_.at(first + i);
      if (part.length(i) != items[first + i].size()) misbehaved_ = true;
      copy(items[first + i], part[i]);
    }
    if (form_ == Form::in_order) due_ = first + part.count();
  }

  Form form_;
  std::size_t length_;
  std::vector<std::size_t> lengths_;
  detail::Owned memory_;
  detail::Owned pin_;
  std::optional<OnDevice<Word>> on_device_;
  std::span<Word> all_;
  Word* first_ = nullptr;
  std::vector<std::atomic<int>> calls_;
  std::size_t due_ = 0;
  std::atomic<bool> misbehaved_ = false;
};

constexpr Word input_salt = 1000;
constexpr Word output_salt = 2000;

void run_on_cpu(const Mix& mix) {
  for (std::size_t item = 0; item < mix.out.count(); ++item) {
    for (std::size_t i = 0; i < mix.out.length(item); ++i) mix(item, i);
  }
}

}  // namespace

struct Workload::State {
  State(Rig& test_rig, Scenario wanted)
      : rig(test_rig),
        scenario(std::move(wanted)),
        in(scenario.in, scenario.items, scenario.in_length),
        out(scenario.out, scenario.items, scenario.out_length) {}

  template <class Start>
  auto start(Workload& workload, const Start& how) {
    const auto mix_of = [this, &workload](const detail::Chunk& chunk, Items<const Word> from,
                                          Items<Word> to, Span<const Word> whole) {
      const bool is_last = chunk.first + chunk.count == scenario.items;
      if (chunk.count > std::min(chunk.max_count, scenario.options.max_items.value_or(SIZE_MAX)) ||
          (chunk.count % scenario.options.multiple_of != 0 && !is_last) ||
          chunk.lane >= chunk.lanes || from.count() != chunk.count || to.count() != chunk.count) {
        bad_chunk = true;
      }
      if (workload.on_chunk) workload.on_chunk(chunk);
      return Mix{from,
                 to,
                 whole,
                 chunk.first,
                 static_cast<std::ptrdiff_t>(scenario.halo_before),
                 static_cast<std::ptrdiff_t>(scenario.halo_after),
                 scenario.in_place};
    };
    const auto stage = overload(
        [this, mix_of](const CudaChunk& chunk, auto... arguments) {
          const Mix mix = mix_of(chunk, arguments...);
          if (rig.machine() == Machine::gpu) return launch_on_gpu(mix, chunk);
          SimulatedDevice::launch(chunk, [mix] { run_on_cpu(mix); });
        },
        [mix_of](const HostChunk& chunk, auto... arguments) {
          run_on_cpu(mix_of(chunk, arguments...));
        });
    const detail::WholeBinding<Word> whole =
        scenario.resident ? rig->resident(table) : constant(table);
    return how(scenario.options, stage,
               in.as_input().halo(scenario.halo_before, scenario.halo_after, scenario.edge),
               out.as_output(scenario.in_place), whole);
  }

  [[nodiscard]] Word expected(std::size_t item, std::size_t element) const {
    Word value = pattern(item, element);
    if (scenario.in_place) value += 3 * pattern(item + output_salt, element);
    const auto after = static_cast<std::ptrdiff_t>(scenario.halo_after);
    for (auto step = -static_cast<std::ptrdiff_t>(scenario.halo_before); step <= after; ++step) {
      const std::size_t other =
          neighbour(static_cast<std::ptrdiff_t>(item) + step, scenario.items, scenario.edge);
      if (other == scenario.items || in.items[other].empty()) continue;
      value += static_cast<Word>(2 * step + 1) *
               pattern(other + input_salt, element % in.items[other].size());
    }
    return table.empty() ? value : value + table[(item + element) % table.size()];
  }

  Rig& rig;
  Scenario scenario;
  Side in;
  Side out;
  std::vector<Word> table;
  std::atomic<bool> bad_chunk = false;
};

Workload::Workload(Rig& rig, Scenario scenario)
    : state_(std::make_unique<State>(rig, std::move(scenario))) {
  state_->in.fill(input_salt);
  if (state_->scenario.in_place) state_->out.fill(output_salt);
  for (std::size_t i = 0; i < state_->scenario.table_length; ++i) {
    state_->table.push_back(pattern(state_->scenario.table_length, i));
  }
  state_->in.place(rig);
  state_->out.place(rig);
}

Workload::~Workload() = default;

Report Workload::run() {
  return state_->start(*this, [this](auto&&... job) { return state_->rig->run(job...); });
}

Job Workload::submit() {
  return state_->start(*this, [this](auto&&... job) { return state_->rig->submit(job...); });
}

testing::AssertionResult Workload::is_right() const {
  state_->out.fetch();
  const auto failure = [this] { return testing::AssertionFailure() << describe(state_->scenario); };
  for (std::size_t item = 0; item < state_->scenario.items; ++item) {
    for (std::size_t i = 0; i < state_->out.items[item].size(); ++i) {
      if (state_->out.items[item][i] == state_->expected(item, i)) continue;
      return failure() << fmt::format(": element {} of item {} is {:#x}", i, item,
                                      state_->out.items[item][i]);
    }
  }
  const std::string broken = state_->in.broken_contract() + state_->out.broken_contract();
  if (!broken.empty()) return failure() << ": " << broken;
  if (state_->bad_chunk) return failure() << ": a chunk broke its contract";
  return testing::AssertionSuccess();
}

bool Workload::is_untouched() const {
  state_->out.fetch();
  return state_->out.words_written() == 0;
}

std::string describe(const Scenario& s) {
  return fmt::format("{} items, {} of form {} to {} of form {}{}, halo {}+{} of edge {}, {} of {}",
                     s.items, s.in_length, static_cast<int>(s.in), s.out_length,
                     static_cast<int>(s.out), s.in_place ? " in place" : "", s.halo_before,
                     s.halo_after, static_cast<int>(s.edge), s.resident ? "resident" : "constant",
                     s.table_length);
}

testing::AssertionResult comes_out_right(Rig& rig, const Scenario& scenario) {
  Workload workload(rig, scenario);
  workload.run();
  return workload.is_right();
}

}  // namespace planeflow::test
