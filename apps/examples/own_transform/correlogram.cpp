// A transform of one's own, run over a folder: correlogram IN/ OUT/
// After a kill, the same command makes only the planes that are missing.

#include <iostream>

#include <planeflow/datasets.hpp>

namespace pf = planeflow;

/// The autocorrelation of each frame of a signal: a row for each lag, and a column for each frame.
struct Correlogram {
  std::size_t lags = 128;
  std::size_t frame = 512;

  static pf::Declaration declaration();
};

class CorrelogramTransform final : public pf::Transform {
 public:
  explicit CorrelogramTransform(const Correlogram& parameters) : parameters_(parameters) {}

  [[nodiscard]] pf::Shape shape(std::size_t length) const override {
    return {parameters_.lags, (length + parameters_.frame - 1) / parameters_.frame};
  }

  void on_host(const pf::HostChunk& /*chunk*/, const pf::TransformWork& work,
               pf::Span<std::byte> /*scratch*/) const override {
    const std::size_t frame = parameters_.frame;
    for (std::size_t lag = work.out.rows.first; lag < work.out.rows.end(); ++lag) {
      for (std::size_t column = work.out.columns.first; column < work.out.columns.end(); ++column) {
        float sum = 0;
        // Samples past the signal's end read as 0.
        for (std::size_t i = column * frame; i < (column + 1) * frame; ++i)
          sum += work.in[i] * work.in[i + lag];
        work.out(lag, column) = sum;
      }
    }
  }

 private:
  Correlogram parameters_;
};

// The resume record and recipes come from this.
pf::Declaration Correlogram::declaration() {
  return pf::declare<Correlogram, CorrelogramTransform>(
      "correlogram", "The autocorrelation of each frame",
      {{"lags", &Correlogram::lags, "Rows", {.least = 1}},
       {"frame", &Correlogram::frame, "Samples in a column", {.least = 1}}});
}

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: correlogram IN/ OUT/\n";
    return 2;
  }
  const pf::datasets::Summary summary =
      pf::datasets::run(Correlogram{}, {.paths = {argv[1]}}, {.path = argv[2], .resume = true});
  for (const std::string& warning : summary.warnings) std::cerr << warning << '\n';
  std::cout << summary.text() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
