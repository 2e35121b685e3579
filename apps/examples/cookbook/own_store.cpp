// A source and a sink of your own, and a job whose element type is known only at run time.

#include <cstdint>
#include <cstring>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

/// Stands for a file of records: sample `n` of record `i` is `i + n`.
class Ramps : public pf::Source {
 public:
  Ramps(std::size_t count, std::size_t length)
      : Source(pf::dtype_of<std::int16_t>, pf::Lengths(count, length)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    for (std::size_t n = 0; n < to.size() / sizeof(std::int16_t); ++n) {
      const auto sample = std::int16_t(item + first + n);
      std::memcpy(&to[n * sizeof sample], &sample, sizeof sample);
    }
  }
};

/// Writes a line for each item, and so needs them whole and in order.
class Lines : public pf::Sink {
 public:
  Lines(std::ostream& out, std::size_t count)
      : Sink(pf::dtype_of<double>, pf::Lengths(count, 1), pf::Access::in_order), out_(&out) {}

  void write(std::size_t /*item*/, std::size_t /*first*/,
             std::span<const std::byte> from) override {
    double value = 0;
    std::memcpy(&value, from.data(), sizeof value);
    *out_ << value << '\n';
  }

  void commit() override { *out_ << "end\n"; }

 private:
  std::ostream* out_;
};

template <class T>
void sum_items(pf::Items<const T> records, pf::Items<double> sums) {
  for (std::size_t i = 0; i < records.count(); ++i) {
    sums.data()[i] = 0;
    for (const T value : records[i]) sums.data()[i] += value;
  }
}

void sum_any(const pf::HostChunk& /*chunk*/, pf::AnyItems records, pf::Items<double> sums) {
  if (records.dtype() == pf::dtype_of<std::int16_t>) {
    sum_items(records.as<const std::int16_t>(), sums);
  } else {
    sum_items(records.as<const float>(), sums);
  }
}

}  // namespace

int main() try {
  pf::Pipeline pipeline;
  Ramps ramps(1000, 100);
  std::ostringstream text;
  Lines lines(text, 1000);
  const pf::Report report = pipeline.run(sum_any, pf::input(ramps), pf::output<double>(lines));

  std::string expected;
  for (int i = 0; i < 1000; ++i) expected += std::to_string(100 * i + 4950) + '\n';
  check_result(report, text.str() == expected + "end\n");

  const std::vector<float> memory{1, 2, 3, 4, 5, 6};
  const pf::AnyBinding records = pf::AnyBinding::input(memory.data(), pf::DType::parse("float32"),
                                                       pf::Lengths(std::vector<std::size_t>{4, 2}));
  std::vector<double> sums(2);
  const pf::Report second = pipeline.run(sum_any, records, pf::output(sums));

  check_result(second, sums == std::vector<double>{10, 11});
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
