#pragma once

// A job with its types erased: what the typed headers hand to the compiled engine.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/store.hpp>
#include <planeflow/items.hpp>

namespace planeflow {

/// What a stage needs from the planner, and what the job is called.
struct JobOptions {
  /// Appears in the report, in traces and in Nsight Systems.
  std::string name = "job";
  /// No chunk holds more items than this.
  std::optional<std::size_t> max_items{};
  /// Every chunk but the last holds a multiple of so many items.
  std::size_t multiple_of = 1;
  /// Device memory to set aside for `scratch`, so that chunks and scratch fit the budget together.
  std::size_t scratch_bytes_per_item = 0;
  /// Keep every step of every chunk in `Report::trace`.
  bool trace = false;
};

namespace detail {

struct ResidentData;

enum class Role { input, output, inout, constant };

struct BindingSpec {
  Role role = Role::input;
  std::size_t element_bytes = 1;

  /// The items: `count` of `item_length`, or as `lengths` says, or else as many as fit `capacity`.
  std::optional<std::size_t> count{};
  std::size_t item_length = 1;
  std::optional<std::vector<std::size_t>> lengths{};
  /// The caller gave a range of plain values, and no item length.
  bool flat = false;

  /// One range of memory, and its size in elements where that is known.
  std::byte* base = nullptr;
  std::optional<std::size_t> capacity{};
  std::optional<std::size_t> stride{};
  /// Or one pointer for each of `lengths`.
  std::vector<std::byte*> pointers{};
  /// Or the function of `produce` or `consume`.
  std::function<void(std::size_t first, const RawItems&)> callback{};
  bool in_order = false;
  /// Or a store of the binding's own, opened anew for each job.
  std::function<std::unique_ptr<Store>()> open{};
  /// Or what is on the devices already.
  std::shared_ptr<ResidentData> resident{};

  std::size_t halo_before = 0;
  std::size_t halo_after = 0;

  /// Sees an input's bytes on the host before the stage does, and throws to refuse them.
  std::function<void(std::size_t offset, std::span<const std::byte>)> inspect{};
};

/// Lets the planner hand an item of the last binding to the stage a few rows at a time.
struct Split {
  std::function<std::size_t(std::size_t item)> row_length;
  /// Where each part repeats much work, only the budget makes parts smaller than this.
  std::size_t smallest_part_elements = 0;
};

struct StageArguments {
  std::span<const RawItems> bindings;
  /// The elements of a split item that earlier chunks made.
  std::size_t part_offset = 0;
};

struct JobSpec {
  JobOptions options{};
  std::vector<BindingSpec> bindings{};
  std::function<void(const CudaChunk&, const StageArguments&)> cuda_stage{};
  std::function<void(const HostChunk&, const StageArguments&)> host_stage{};

  /// Every binding's item `i` must have the same length.
  bool equal_lengths = false;
  /// The caller was compiled with a default stream for each thread.
  bool per_thread_stream = false;
  /// Device scratch that every chunk needs, whatever its size.
  std::size_t scratch_bytes_per_chunk = 0;
  /// And for each element that it has of the last binding.
  std::size_t scratch_bytes_per_element = 0;
  std::optional<Split> split{};
  /// Throws if a kernel has found its result unfit. Called before each drain, and at the end.
  std::function<void()> verify{};
  /// Set on the job that uploads a resident: its one constant stays on the devices.
  std::shared_ptr<ResidentData> keep{};
};

}  // namespace detail
}  // namespace planeflow
