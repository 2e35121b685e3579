#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <planeflow/detail/job_spec.hpp>

#include "cli/inputs/source.hpp"

namespace planeflow::cli {

struct InputFile {
  std::filesystem::path path;
  /// Its planes' name in an output folder, subfolders included and extension left out.
  std::filesystem::path stem;
  /// Whether it was found in a folder, rather than named.
  bool found = false;
  std::unique_ptr<Source> source{};
};

/// The files that the arguments stand for, each folder's sorted by path. `passed_over` gets what is
/// hidden or of another kind. `own` are this run's outputs, which are no inputs.
std::vector<InputFile> find_inputs(const std::vector<std::string>& arguments,
                                   const std::vector<std::filesystem::path>& own,
                                   std::vector<std::filesystem::path>& passed_over);

/// By its extension; what has no known one is a table.
std::unique_ptr<Source> open_source(const std::filesystem::path& path, const InputOptions& options);

/// All signals of a run, numbered in the order of their planes.
class Catalog {
 public:
  struct Signal {
    std::uint32_t file;
    /// Its row or channel there.
    std::uint32_t index;
  };

  /// Opens the files in parallel. Throws about the first that is bad.
  Catalog(const std::vector<std::string>& arguments, const InputOptions& options,
          const std::vector<std::filesystem::path>& own, std::size_t threads);

  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] const std::vector<Signal>& signals() const { return signals_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& passed_over() const {
    return passed_over_;
  }

  /// As the transform sees it, and as the file has it.
  [[nodiscard]] std::size_t length(std::size_t signal) const {
    return length_.value_or(own_length(signal));
  }
  [[nodiscard]] std::size_t own_length(std::size_t signal) const;
  /// "speech.npy, row 3".
  [[nodiscard]] std::string describe(std::size_t signal) const;
  /// Of its plane, within an output folder.
  [[nodiscard]] std::filesystem::path output_name(std::size_t signal) const;

  /// Throws if `given` contradicts a file.
  void check_sample_rate(double given) const;
  /// The one rate of all files. Throws if one has none, or if they differ.
  [[nodiscard]] double common_sample_rate() const;

  /// An input that decodes these signals, which ascend, when the pipeline asks for them. It refers
  /// to both the catalog and `chosen`.
  [[nodiscard]] detail::BindingSpec bind(std::span<const std::size_t> chosen) const;

 private:
  std::optional<std::size_t> length_;
  std::vector<std::filesystem::path> passed_over_;
  std::vector<InputFile> files_;
  std::vector<Signal> signals_;
};

}  // namespace planeflow::cli
