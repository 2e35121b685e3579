#pragma once

// A job with an input, an output and a table, bound in any way, that knows its right result.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/mix.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

enum class Form {
  contiguous,
  pinned,
  device,
  strided,
  pinned_strided,
  device_strided,
  separate,
  ragged,
  function,
  ragged_function,
  in_order,
  /// A ragged `Source` or `Sink` that takes any part.
  store
};
inline constexpr std::array all_forms{
    Form::contiguous,     Form::pinned,          Form::device,   Form::strided,
    Form::pinned_strided, Form::device_strided,  Form::separate, Form::ragged,
    Form::function,       Form::ragged_function, Form::in_order, Form::store};

constexpr bool is_in_memory(Form form) { return form < Form::function; }

struct Scenario {
  std::size_t items = 100;
  /// Of ragged items, the longest.
  std::size_t in_length = 37;
  std::size_t out_length = 53;
  Form in = Form::contiguous;
  Form out = Form::contiguous;
  /// Whether the output is `inout`. Only for a form in memory.
  bool in_place = false;
  std::size_t halo_before = 0;
  std::size_t halo_after = 0;
  std::size_t table_length = 0;
  bool resident = false;
  JobOptions options{};
  Edge edge = Edge::zeros;
};

std::string describe(const Scenario& scenario);

class Workload {
 public:
  Workload(Rig& rig, Scenario scenario);
  ~Workload();

  Report run();
  Job submit();

  /// Succeeds if every output is right, all around them is untouched, and the stage and the
  /// functions were called as their contracts say.
  [[nodiscard]] testing::AssertionResult is_right() const;
  /// Whether nothing at all has been written.
  [[nodiscard]] bool is_untouched() const;

  /// Called by the stage before it launches.
  std::function<void(const detail::Chunk&)> on_chunk;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A stage for any machine that copies its input to its output.
inline auto copy_stage(Machine machine) {
  const auto on_cpu = [](Items<const char> in, Items<char> out) {
    std::copy_n(in.data(), in.element_count(), out.data());
  };
  return overload(
      [=](const CudaChunk& chunk, Items<const char> in, Items<char> out) {
        if (machine == Machine::gpu)
          return copy_on_gpu(chunk, out.data(), in.data(), in.element_count());
        SimulatedDevice::launch(chunk, [=] { on_cpu(in, out); });
      },
      [=](const HostChunk& /*chunk*/, Items<const char> in, Items<char> out) { on_cpu(in, out); });
}

/// Runs a scenario and checks it.
testing::AssertionResult comes_out_right(Rig& rig, const Scenario& scenario);

}  // namespace planeflow::test
