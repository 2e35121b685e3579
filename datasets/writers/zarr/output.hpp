#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "writers/paths.hpp"
#include "writers/zarr/store.hpp"

namespace planeflow::datasets {

/// All that a run leaves on the disk for an output OUT.zarr, except the chunks. Only the first rank
/// has one. What it is given must outlive it.
class ZarrOutput {
 public:
  /// Throws if an output is where the run reads. The store may lie in the `workspace` of another
  /// output, for which it keeps a timeline's blocks.
  ZarrOutput(const Planes& planes, const Outputs& outputs,
             const std::vector<std::filesystem::path>& protected_files,
             std::filesystem::path workspace = {});

  /// Begins the store, or joins the one that is there if it is this job's. Returns a warning, or an
  /// empty string.
  std::string open();
  /// After `open`.
  [[nodiscard]] const ZarrStore& store() const { return *store_; }

  /// Writes the report and the trace, and the metadata and the other extras if the store has all
  /// its chunks. Returns how many it lacks.
  [[nodiscard]] std::size_t finish(const Report& report) const;
  /// After a failure. Returns whether the store has chunks for a later run.
  [[nodiscard]] bool abandon() const;

 private:
  void check_extras() const;
  [[noreturn]] void refuse_other_job(const std::string& difference) const;
  /// The files that have changed since the store was begun. Throws if anything else has.
  [[nodiscard]] std::vector<std::size_t> changed_files() const;
  [[nodiscard]] Runs made_of(const std::vector<std::size_t>& files) const;
  std::string take_changed_files(const std::vector<std::size_t>& changed);
  void write_extra(const std::filesystem::path& path, const std::string& text) const;
  [[nodiscard]] bool resumes() const { return outputs_->resume || outputs_->shard; }

  const Planes* planes_;
  const Outputs* outputs_;
  std::filesystem::path workspace_;
  Manifest manifest_;
  std::optional<ZarrStore> store_;
  /// Whether `store_` has proved to be this job's.
  bool is_open_ = false;
};

}  // namespace planeflow::datasets
