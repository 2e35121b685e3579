#pragma once

// What the benchmark asks of the machine: time, other programs, memory figures and ceilings.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <planeflow/memory.hpp>

namespace bench {

namespace pf = planeflow;

constexpr std::size_t KiB = std::size_t{1} << 10U;
constexpr std::size_t MiB = std::size_t{1} << 20U;
constexpr std::size_t GiB = std::size_t{1} << 30U;

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit;
}

/// Prepares, runs and checks a contender once, and returns the time of the run alone.
using Trial = std::function<double()>;

/// Seconds on a steady clock.
double now();
double seconds_of(const std::function<void()>& action);

/// Runs a program to its end, and returns what it printed. Throws if it fails.
std::string run_program(const std::vector<std::string>& arguments);

/// The folder of this program.
std::filesystem::path own_folder();

/// The most memory that `action` adds to what the process has in RAM.
std::size_t peak_growth(const std::function<void()>& action);

/// Calls `visit(first, end)` on all cores, for the ranges of `step` that make up `count`.
void in_parallel(std::size_t count, std::size_t step,
                 const std::function<void(std::size_t, std::size_t)>& visit);

/// Newly mapped huge pages, faulted in by all cores.
pf::HostArray<float> touched_array(std::size_t size);

enum class Direction { up, down, both };

/// The time that the link alone takes for `bytes` in each direction asked for, from plain copies of
/// pinned memory. A ceiling takes turns with its contenders, since a machine's pace drifts.
/// Only in a build with CUDA.
Trial link_alone(Direction direction, std::size_t bytes);

}  // namespace bench
