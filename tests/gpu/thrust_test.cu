#include <thrust/scan.h>
#include <thrust/sort.h>

#include <numeric>

#include <planeflow/thrust.cuh>

#include "support/mix.hpp"
#include "support/rig.hpp"

// The linker sends this program's calls of cudaMalloc here, Thrust's and the pipeline's alike.
std::atomic<int> cuda_mallocs = 0;
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" cudaError_t __real_cudaMalloc(void** pointer, std::size_t bytes);
extern "C" cudaError_t __wrap_cudaMalloc(void** pointer, std::size_t bytes) {
  ++cuda_mallocs;
  return __real_cudaMalloc(pointer, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace planeflow::test {
namespace {

class Thrust : public GpuTest {};

void sort_and_scan(const CudaChunk& chunk, Items<Word> rows) {
  for (std::size_t row = 0; row < rows.count(); ++row) {
    thrust::sort(thrust_policy(chunk), rows[row].begin(), rows[row].end());
    thrust::inclusive_scan(thrust_policy(chunk), rows[row].begin(), rows[row].end(),
                           rows[row].begin());
  }
}

TEST_F(Thrust, SortAndScanStagesAllocateNothingAfterWarmUp) {
  constexpr std::size_t length = 100'000;
  // Under "auto" a third lane might first join, and allocate, in a later round.
  Pipeline pipeline({.streams = 2, .chunk_size = 4 * MiB});
  int warm = 0;
  for (std::size_t round = 0; round < 4; ++round) {
    std::vector<Word> rows(32 * length);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = pattern(round, i);
    std::vector<Word> expected = rows;
    for (auto row = expected.begin(); row != expected.end(); row += length) {
      std::sort(row, row + length);
      std::inclusive_scan(row, row + length, row);
    }
    pipeline.run(sort_and_scan, inout(rows, length));
    EXPECT_EQ(rows, expected);
    if (round == 0) warm = cuda_mallocs;
  }
  EXPECT_GT(warm, 0);
  EXPECT_EQ(cuda_mallocs, warm);
}

}  // namespace
}  // namespace planeflow::test
