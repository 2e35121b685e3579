// columns, per, residents as items and strided constants, against a plain loop.

#include <numeric>
#include <random>

#include "plan/layout.hpp"
#include "support/matrix.hpp"
#include "support/serial.cuh"

namespace planeflow::test {
namespace {

using Memory = Matrix::Memory;
using Rows = Matrix::Rows;

template <class T>
PLANEFLOW_HOST_DEVICE T& at(Items<T> items, std::ptrdiff_t item, std::size_t element) {
  return items[item][element];
}

template <class T>
PLANEFLOW_HOST_DEVICE T& at(Columns<T> items, std::ptrdiff_t item, std::size_t element) {
  return items(element, item);
}

/// Each output depends on its position, on its group's items and their halos, on the table and, in
/// place, on its old value.
struct Blend {
  std::size_t in_length = 1;
  std::size_t out_length = 1;
  std::size_t per = 1;
  std::size_t before = 0;
  std::size_t after = 0;
  bool in_place = false;

  template <class In, class Out>
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t first, In in, Span<const Word> table,
                                        Out out) const {
    for (std::size_t group = 0; group < out.count(); ++group) {
      for (std::size_t element = 0; element < out_length; ++element) {
        Word& result = at(out, std::ptrdiff_t(group), element);
        Word value = table[(97 * (first / per + group) + element) % table.size()] +
                     (in_place ? 3 * result : 0);
        for (std::size_t i = group * per; i < (group + 1) * per && i < in.count(); ++i) {
          for (std::size_t step = 0; step <= before + after; ++step) {
            value = 5 * value + at(in, std::ptrdiff_t(i + step - before), element % in_length);
          }
        }
        result = value;
      }
    }
  }
};

class Dice {
 public:
  explicit Dice(int seed) : random_(unsigned(seed + 1000 * GTEST_FLAG_GET(random_seed))) {}

  std::size_t between(std::size_t least, std::size_t most) {
    return least + random_() % (most - least + 1);
  }
  /// As likely below 10 as between 100 and 1,000.
  std::size_t of_any_size(std::size_t least, std::size_t bits) {
    return least + between(0, std::size_t{1} << between(0, bits));
  }
  bool one_in(std::size_t cases) { return between(1, cases) == 1; }

 private:
  std::mt19937 random_;
};

/// A job of `Blend` in any form, which knows its right result.
class BlendJob {
 public:
  BlendJob(Rig& rig, Dice& dice)
      : rig_(&rig),
        in_columns_(!dice.one_in(3)),
        out_columns_(dice.one_in(2)),
        count_(dice.of_any_size(dice.one_in(2) ? 300 : 9, 9)),
        edge_(Edge(dice.between(0, 3))) {
    blend_ = {dice.of_any_size(1, 4), dice.of_any_size(1, 4),
              dice.one_in(2) ? dice.between(2, 9) : 1};
    const std::size_t widest_halo = count_ < 14 ? 30 : 4;
    if (dice.one_in(2)) blend_.before = dice.between(0, widest_halo);
    if (dice.one_in(2)) blend_.after = dice.between(0, widest_halo);
    groups_ = (count_ + (dice.one_in(2) ? blend_.per - 1 : 0)) / blend_.per;
    choose_options(dice);

    const auto make = [&](std::optional<Matrix>& matrix, Memory last, bool as_columns,
                          std::size_t count, std::size_t length) {
      const auto memory = Memory(dice.between(0, std::size_t(last)));
      const auto form = Rows(dice.between(0, memory == Memory::pageable ? 3 : 2));
      matrix.emplace(rig, memory, form, as_columns ? length : count, as_columns ? count : length,
                     Word(dice.between(0, 9999)));
      return form;
    };
    make(in_, Memory::resident, in_columns_, count_, blend_.in_length);
    const std::size_t table_rows = dice.between(1, 5);
    make(table_, Memory::device, false, table_rows, dice.of_any_size(1, 10));
    const Rows form = make(out_, Memory::device, out_columns_, groups_, blend_.out_length);
    blend_.in_place = form != Rows::store && dice.one_in(3);
    expected_ = plain_loop();
  }

  Job submit() {
    const auto halo = [&](const auto& in) { return in.halo(blend_.before, blend_.after, edge_); };
    const auto out = (blend_.in_place ? out_->inout() : out_->output()).as<Word>();
    const auto with_input = [&](const auto& in) {
      const Serial<Blend> stage{rig_->machine(), blend_};
      if (!out_columns_)
        return (*rig_)->submit(options_, stage, in, table_->constant(), out.per(blend_.per));
      return (*rig_)->submit(options_, stage, in, table_->constant(), columns(out).per(blend_.per));
    };
    const auto rows = in_->input().as<const Word>();
    return in_columns_ ? with_input(halo(columns(rows))) : with_input(halo(rows));
  }

  void check(const Report& report) const {
    EXPECT_TRUE(out_->values() == expected_);
    const std::size_t written = expected_.size() * sizeof(Word);
    EXPECT_EQ(report.items, count_);
    EXPECT_EQ(report.output_bytes, written);
    EXPECT_EQ(report.input_bytes,
              count_ * blend_.in_length * sizeof(Word) + (blend_.in_place ? written : 0));
  }

 private:
  void choose_options(Dice& dice) {
    if (dice.one_in(4)) options_.multiple_of = dice.between(1, 4);
    if (dice.one_in(3))
      options_.max_items = std::lcm(options_.multiple_of, blend_.per) + dice.of_any_size(0, 7);
    if (dice.one_in(4)) options_.breaks = {dice.between(0, groups_) * blend_.per};
    if (dice.one_in(6)) options_.barriers = {dice.between(0, groups_) * blend_.per};
  }

  /// `Blend` as one chunk, on items that are padded here.
  [[nodiscard]] std::vector<Word> plain_loop() const {
    const std::vector<Word> in = in_->values().value();
    const std::vector<Word> table = table_->values().value();
    const std::size_t length = blend_.in_length;
    std::vector<Word> padded;
    for (std::size_t entry = 0; entry < blend_.before + count_ + blend_.after; ++entry) {
      std::size_t item = entry - blend_.before;
      const bool is_zero = item >= count_ && edge_ == Edge::zeros;
      if (item >= count_ && !is_zero) item = detail::edge_item(edge_, std::ptrdiff_t(item), count_);
      for (std::size_t element = 0; element < length; ++element) {
        padded.push_back(
            is_zero ? 0 : in[in_columns_ ? element * count_ + item : item * length + element]);
      }
    }
    std::vector<Word> out = out_->values().value();
    const Items<const Word> items(
        detail::RawItems{&padded[blend_.before * length], count_, 0, length});
    const detail::RawItems raw{
        .data = out.data(), .count = groups_, .item_length = blend_.out_length, .pitch = groups_};
    if (out_columns_) {
      blend_(0, items, {table.data(), table.size()}, Columns<Word>(raw));
    } else {
      blend_(0, items, {table.data(), table.size()}, Items<Word>(raw));
    }
    return out;
  }

  Rig* rig_;
  bool in_columns_;
  bool out_columns_;
  std::size_t count_;
  Edge edge_;
  Blend blend_;
  std::size_t groups_ = 0;
  JobOptions options_;
  std::optional<Matrix> in_, table_, out_;
  std::vector<Word> expected_;
};

Config any_config(Dice& dice) {
  Config config{.streams = dice.between(1, 3), .pinned_budget = 8 * KiB + dice.of_any_size(0, 20)};
  if (!dice.one_in(4)) config.chunk_size = dice.of_any_size(256, 16);
  config.host_threads = dice.between(1, 4);
  config.transfer = Transfer(dice.one_in(2) ? 0 : dice.between(1, 3));
  return config;
}

std::vector<Behaviour> any_devices(Dice& dice) {
  const Behaviour behaviour{
      .seed = unsigned(dice.between(0, 1000)),
      .callbacks = Behaviour::Callbacks(dice.one_in(20) ? 2 : dice.between(0, 1))};
  return std::vector(dice.one_in(3) ? dice.between(2, 3) : 1, behaviour);
}

PLANEFLOW_TEST_EVERYWHERE(Shapes);

TEST_P(Shapes, AnyJobUnderAnyConfigGivesWhatAPlainLoopDoes) {
  for (int seed = 0; seed < (GetParam() == Machine::gpu ? 150 : 400) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config = any_config(dice);
    const std::vector<Behaviour> devices = any_devices(dice);
    Rig rig(GetParam(), config, devices,
            {.largest_small_job = dice.one_in(2) ? 4 * MiB : 0, .small_piece = KiB});
    BlendJob first(rig, dice);
    BlendJob second(rig, dice);
    Job earlier = first.submit();
    second.check(second.submit().wait());
    first.check(earlier.wait());
  }
}

TEST(ShapesUnderFaults, AFailedCallFailsItsJobAloneAndLeaksNothing) {
  int failures = 0;
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config = any_config(dice);
    Rig rig(Machine::simulated, config, any_devices(dice));
    BlendJob first(rig, dice);
    BlendJob second(rig, dice);
    rig.device().fail_after(dice.of_any_size(0, 7), false);
    std::optional<Report> report;
    try {
      report = first.submit().wait();
    } catch (const Error&) {
      ++failures;
    }
    EXPECT_TRUE(rig.device().disarm() || report);
    if (report) first.check(*report);
    second.check(second.submit().wait());
  }
  EXPECT_GT(failures, 50);
}

/// A running sum along each row.
struct Integrate {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Columns<Word> rows,
                                        Span<Word> sums) const {
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (Word& value : rows.row(row)) value = sums[row] += value;
    }
  }
};

TEST_P(Shapes, ACarryHoldsEachRowsStateAndJobsOnTheSameColumnsFollowOneAnother) {
  constexpr std::size_t length = 1000;
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  std::vector<Word> rows(3 * length, 1);
  std::vector<Word> first(3);
  std::vector<Word> second(3);
  const Serial<Integrate> stage{GetParam()};
  const Job earlier = rig->submit(stage, columns(inout(rows), 3), carry(first));
  EXPECT_GT(rig->run(stage, columns(inout(rows), 3), carry(second)).chunks, 5U);
  for (std::size_t i = 0; i < rows.size(); ++i)
    ASSERT_EQ(rows[i], (i % length + 1) * (i % length + 2) / 2);
  EXPECT_EQ(second, std::vector<Word>(3, length * (length + 1) / 2));
}

/// The sum of each group of ten, in every element of its item.
struct SumTens {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Items<const Word> in,
                                        Items<Word> out) const {
    for (std::size_t group = 0; group < out.count(); ++group) {
      Word sum = 0;
      for (std::size_t i = 10 * group; i < 10 * group + 10 && i < in.count(); ++i) sum += in[i][0];
      for (Word& value : out[group]) value = sum;
    }
  }
};

TEST_P(Shapes, AConsumeWithoutACountGetsTheWholeGroupsOfAStreamInOrder) {
  Rig rig(GetParam(), {.chunk_size = 200});
  const auto fill = [](std::size_t first, Items<Word> items) {
    const std::size_t count = std::min({items.count(), std::size_t{7}, 1234 - first});
    std::iota(items.data(), items.data() + count, Word(first));
    return count;
  };
  std::vector<Word> sums;
  const auto take = [&](std::size_t first, Items<const Word> items) {
    EXPECT_EQ(first, sums.size());
    sums.insert(sums.end(), items.data(), items.data() + items.count());
  };
  const Serial<SumTens> stage{GetParam()};
  const Report report =
      rig->run(stage, produce_until<Word>(1, fill), consume<Word>(1, take).per(10).in_order());
  ASSERT_EQ(sums.size(), 123U);
  for (std::size_t group = 0; group < sums.size(); ++group)
    EXPECT_EQ(sums[group], 100 * group + 45);
  EXPECT_EQ(report.output_bytes, 123 * sizeof(Word));

  sums.clear();
  const std::vector<Word> ones(25, 1);
  rig->run(stage, input(ones), consume<Word>(3, 1, take).per(10).in_order());
  EXPECT_EQ(sums, (std::vector<Word>{10, 10, 5}));
}

TEST_P(Shapes, GroupsMayGoIntoItemsOfAnyLengthOrIntoAFileOrBeNone) {
  Rig rig(GetParam(), {.chunk_size = 1});
  const std::vector<Word> ones(33, 1);
  const Serial<SumTens> stage{GetParam()};
  std::vector<std::vector<Word>> items{{0, 0}, {}, {0}, {0, 0, 0}};
  EXPECT_EQ(rig->run(stage, input(ones), output(items).per(10)).chunks, 4U);
  EXPECT_EQ(items, (std::vector<std::vector<Word>>{{10, 10}, {}, {10}, {3, 3, 3}}));

  const Folder folder;
  rig->run(stage, input(ones), npy_output<Word>(folder / "sums.npy", {3}).per(10));
  const auto sums = npy_input<Word>(folder / "sums.npy", 1);
  std::vector<Word> back;
  EXPECT_EQ(rig->run(stage, sums, output(back).per(10)).output_bytes, 0U);
  back.resize(1);
  rig->run(stage, sums, output(back).per(10));
  EXPECT_EQ(back[0], 30U);
}

TEST_P(Shapes, AStageOnTheHostReadsAResidentOfAPipelineWithAGpu) {
  Rig rig(GetParam(), {.chunk_size = 64});
  std::vector<Word> values(100);
  std::iota(values.begin(), values.end(), 0U);
  const auto resident = rig->resident(values);
  std::vector<Word> sums(49);
  const auto add = [](const HostChunk&, Items<const Word> in, Span<const Word> all,
                      Items<Word> out) {
    for (std::size_t i = 0; i < in.count(); ++i) out[i][0] = in[i][0] + in[i][3] + all[99];
  };
  rig->run(add, windows(input(resident), 4, 2), resident, output(sums));
  for (std::size_t i = 0; i < sums.size(); ++i) EXPECT_EQ(sums[i], 4 * i + 3 + 99);
}

}  // namespace
}  // namespace planeflow::test
