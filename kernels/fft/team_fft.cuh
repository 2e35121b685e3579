#pragma once

// FFTs from registers to registers, for convolutions. A block has some teams of threads, and each
// team one line. Before and after the FFT, value `j` of a thread is the line's `point(j)`.

#include "fft/radix_passes.cuh"

namespace planeflow::detail {

using TeamPoints = Complex[TeamPlan::points];

/// How a launch fills its blocks with teams.
struct Teams {
  Teams() = default;
  Teams(const TeamPlan& of_line, std::size_t teams)
      : plan(of_line), count(static_cast<unsigned>(teams)), rows(TeamPlan::points * teams) {}

  /// Whole warps. The threads beyond the last team only help with the middle passes.
  [[nodiscard]] unsigned threads() const { return (count * plan.threads.value() + 31) / 32 * 32; }
  [[nodiscard]] std::size_t bytes() const { return count * TeamPlan::bytes(plan.size()); }

  TeamPlan plan;
  unsigned count = 0;
  /// Of all teams together.
  Divisor rows;
};

class TeamFft {
 public:
  /// `teams` has to outlive this. `shared` has room for its bytes.
  __device__ TeamFft(const Teams& teams, const Complex* table, Complex* shared, Worker worker)
      : teams_(&teams),
        table_(table),
        shared_(shared),
        worker_(worker),
        place_(teams.plan.threads.divide(worker.index)) {}

  [[nodiscard]] __device__ bool has_team() const { return team() < teams_->count; }
  [[nodiscard]] __device__ unsigned team() const { return place_.quotient; }
  /// This thread, among those of its team.
  [[nodiscard]] __device__ Worker member() const {
    return {place_.remainder, teams_->plan.threads.value()};
  }
  [[nodiscard]] __device__ unsigned point(unsigned j) const {
    return place_.remainder + j * teams_->plan.threads.value();
  }
  /// A team's shared memory, which holds a line and is free between FFTs.
  [[nodiscard]] __device__ Complex* memory_of(unsigned team) const {
    const unsigned first = team * TeamPlan::room(teams_->plan.threads.value());
    return shared_ + first;
  }

  /// Only the first `live` values of each thread count, which are 1, 4 or all. The others are
  /// zeros.
  __device__ __forceinline__ void first_pass(TeamPoints& v,
                                             unsigned live = TeamPlan::points) const {
    if (!has_team()) return;
    const TeamPlan& plan = teams_->plan;
    const ComplexPair low = load_constant_pair(table_ + (plan.twiddles + 2 * point(0)));
    const ComplexPair high = load_constant_pair(table_ + (plan.twiddles + 2 * point(1)));
    const Complex bits[]{low.first, low.second, high.first, high.second};
    first_butterfly(v, live);
    twiddle_by_powers(v, bits);
    Complex* own = memory_of(team());
#pragma unroll
    for (unsigned i = 0; i < TeamPlan::points; ++i) own[point(0) + i * plan.pitch()] = v[i];
  }

  __device__ __forceinline__ void middle_pass(unsigned pass) const {
    detail::middle_pass<TeamPlan::Middle>(teams_->plan.middle.each[pass],
                                          {shared_, teams_->rows, teams_->plan.pitch()}, table_,
                                          worker_);
  }

  /// It sets `v` in every thread, so that no register has to last through the middle passes.
  __device__ __forceinline__ void last_pass(TeamPoints& v) const {
    if (teams_->plan.last_radix == 16) return last_pass_of<16>(v);
    if (teams_->plan.last_radix == 8) return last_pass_of<8>(v);
    last_pass_of<4>(v);
  }

#ifdef __CUDACC__
  /// For all threads of the block, which have met since they last used the shared memory.
  __device__ __forceinline__ void run(TeamPoints& v) const {
    first_pass(v);
    finish(v);
  }

  /// All that follows the first pass.
  __device__ __forceinline__ void finish(TeamPoints& v) const {
    __syncthreads();
#pragma unroll 1
    for (unsigned pass = 0; pass < teams_->plan.middle.count; ++pass) {
      middle_pass(pass);
      __syncthreads();
    }
    last_pass(v);
  }

  /// The same for a cyclic convolution, which leaves the conjugate of its result. `filter` is the
  /// FFT of the taps, divided by their number.
  __device__ __forceinline__ void convolve(TeamPoints& v, const Complex* filter) const {
#pragma unroll 1
    for (bool is_back = false;; is_back = true) {
      run(v);
      if (is_back) return;
      apply(filter, v);
      __syncthreads();
    }
  }
#endif

  /// What stands between the two FFTs of a convolution.
  __device__ __forceinline__ void apply(const Complex* filter, TeamPoints& v) const {
#pragma unroll
    for (unsigned j = 0; j < TeamPlan::points; ++j)
      v[j] = conjugate(times(v[j], load_constant(filter + point(j))));
  }

 private:
  /// The first pass's FFT, without the work on zeros.
  __device__ __forceinline__ static void first_butterfly(TeamPoints& v, unsigned live) {
    if (live > 4) return register_fft(v);
    const Complex x[]{v[0], v[1], v[2], v[3]};
    if (live == 1) {
#pragma unroll
      for (Complex& value : v) value = x[0];
      return;
    }
    for_each_constant<4>([&](auto row) {
      constexpr unsigned r = decltype(row)::value;
      Complex part[]{x[0], turned<r, 16>(x[1]), turned<2 * r, 16>(x[2]), turned<3 * r, 16>(x[3])};
      register_fft(part);
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) v[r + 4 * i] = part[i];
    });
  }

  template <unsigned radix>
  __device__ __forceinline__ void last_pass_of(TeamPoints& v) const {
    constexpr unsigned rows = TeamPlan::points;
    const TeamPlan& plan = teams_->plan;
    const Complex* own = memory_of(has_team() ? team() : 0);
#pragma unroll
    for (unsigned j = 0; j < rows / radix; ++j) {
      const unsigned first =
          point(j) % rows * plan.pitch() + plan.middle.run_of(point(j) / rows) * radix;
      Complex run[radix];
#pragma unroll
      for (unsigned i = 0; i < radix; ++i) run[i] = own[first + i];
      register_fft(run);
#pragma unroll
      for (unsigned i = 0; i < radix; ++i) v[j + i * (rows / radix)] = run[i];
    }
  }

  const Teams* teams_;
  const Complex* table_;
  Complex* shared_;
  Worker worker_;
  Divisor::Division place_;
};

}  // namespace planeflow::detail
