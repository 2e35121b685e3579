#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/arguments.hpp>

namespace planeflow {

/// Where stages run.
enum class Backend {
  /// CUDA if there is a usable GPU and the stage takes a `CudaChunk`, else the host. `generate`
  /// also stays on the host for as long as its jobs would not repay starting CUDA.
  automatic,
  cuda,
  host,
};

/// How the caller's memory reaches the GPU. A binding that a mode cannot serve is staged.
enum class Transfer {
  automatic,   ///< Copy straight from memory that is pinned already, and stage the rest.
  staged,      ///< Copy everything through the ring of pinned slots.
  registered,  ///< Pin the caller's memory for the length of the job.
  zero_copy,   ///< Pin it, and let the kernel reach it across the link.
};

/// One key of a config, as files and flags know it.
struct Setting {
  /// What a file may give for it, besides the words in `allowed`.
  enum class Type { word, number, size, list, flag };

  std::string_view key;
  Type type = Type::word;
  /// For people: what it means, and the values that it can have.
  std::string_view meaning;
  std::string_view allowed;
};

/// How a pipeline uses the machine. No setting changes a result beyond rounding.
/// An empty optional is chosen automatically.
struct Config {
  using Bytes = std::size_t;

  /// As the only entry of `devices`: every visible GPU.
  static constexpr int all_devices = -1;

  Backend backend = Backend::automatic;
  /// CUDA device numbers. Empty: the current device of the thread that makes the pipeline.
  std::vector<int> devices{};
  /// Lanes on each device. Automatically, a job has two, and a third where that pays.
  std::optional<std::size_t> streams{};
  /// Input plus output of one chunk. A chunk always holds at least one item.
  std::optional<Bytes> chunk_size{};
  /// Bounds the staging ring. Memory registered on request is not counted.
  Bytes pinned_budget = Bytes{256} << 20U;
  /// Bounds buffers, scratch, constants and residents on each device.
  std::optional<Bytes> device_budget{};
  /// Threads that copy, or that compute on the host back end, the waiting one included.
  std::optional<std::size_t> host_threads{};
  Transfer transfer = Transfer::automatic;
  /// Time the steps even of a short job, which that slows by a few percent.
  bool profile = false;

  /// Reads a TOML file. Keys that it leaves out keep their defaults.
  static Config load(const FileName& file);

  /// Writes a TOML file that `load` reads back equal. An earlier file is replaced in one step.
  void save(const FileName& file) const;

  /// The text that `save` writes, below `comment`, each of whose lines becomes a comment.
  [[nodiscard]] std::string toml(std::string_view comment = {}) const;

  /// All keys.
  static std::span<const Setting> settings();

  /// Sets a key from text such as "16 MiB". Throws an `Error` that says what is allowed, and that
  /// calls the setting `name`, if one is given.
  void set(std::string_view key, std::string_view text, std::string_view name = {});

  /// A key's value as `set` reads it.
  [[nodiscard]] std::string get(std::string_view key) const;

  friend bool operator==(const Config&, const Config&) = default;
};

}  // namespace planeflow
