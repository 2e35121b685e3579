// Your own cuBLAS calls: many rows times one matrix, which goes to the GPU once.

#include <vector>

#ifdef __CUDACC__
#include <cublas_v2.h>
#endif

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t inputs = 48;
constexpr std::size_t outputs = 20;

#ifdef __CUDACC__
struct Blas {
  Blas() { check(cublasCreate(&handle), "cublasCreate"); }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
};
#endif

/// All three matrices lie row after row.
struct Multiply {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> x,
                  pf::Span<const float> weights, pf::Items<float> y) const {
    // A handle depends on no size, so one key serves every chunk and job.
    const Blas& blas = chunk.state<Blas>("handle", [] { return Blas(); });
    const float one = 1;
    const float zero = 0;
    check(cublasSetStream(blas.handle, chunk.stream), "cublasSetStream");
    check(cublasSgemm(blas.handle, CUBLAS_OP_N, CUBLAS_OP_N, outputs, int(chunk.count), inputs,
                      &one, weights.data(), outputs, x.data(), inputs, &zero, y.data(), outputs),
          "cublasSgemm");
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> x,
                  pf::Span<const float> weights, pf::Items<float> y) const {
    for (std::size_t row = 0; row < chunk.count; ++row) {
      for (std::size_t column = 0; column < outputs; ++column) {
        float sum = 0;
        for (std::size_t k = 0; k < inputs; ++k) sum += x[row][k] * weights[k * outputs + column];
        y[row][column] = sum;
      }
    }
  }
};

}  // namespace

int main() try {
  // Each output is one input minus twice a later one.
  std::vector<float> matrix(inputs * outputs);
  for (std::size_t column = 0; column < outputs; ++column) {
    matrix[column * outputs + column] = 1;
    matrix[(column + 7) * outputs + column] = -2;
  }
  constexpr std::size_t rows = 5003;
  std::vector<float> x(rows * inputs);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = float(i * i % 101);
  std::vector<float> expected(rows * outputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::size_t first = i / outputs * inputs + i % outputs;
    expected[i] = x[first] - 2 * x[first + 7];
  }

  pf::Pipeline pipeline;
  const auto weights = pipeline.resident(matrix);
  for (const std::size_t batch : {256U, 1000U}) {
    std::vector<float> y(rows * outputs);
    const pf::Report report = pipeline.run({.max_items = batch}, Multiply(), pf::input(x, inputs),
                                           weights, pf::output(y, outputs));
    check_result(report, y == expected);
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
