#include "readers/catalog.hpp"

#include <fmt/ranges.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_label_columns = 1'000'000;

void open_file(InputFile& file, const Inputs& inputs) {
  const std::optional<FileStatus> status = status_of(file.path);
  if (!status) detail::throw_io_error("read", file.path, errno);
  file.status = *status;
  file.reader = open_reader(file.path, inputs);
}

/// Leaves the reader of a bad file empty.
void open_in_parallel(std::vector<InputFile>& files, const Inputs& inputs, std::size_t threads) {
  std::atomic<std::size_t> first_bad = files.size();
  tbb::task_arena(std::clamp(static_cast<int>(threads), 1, tbb::info::default_concurrency()))
      .execute([&] {
        tbb::parallel_for(std::size_t{0}, files.size(), [&](std::size_t index) {
          try {
            if (index < first_bad) open_file(files[index], inputs);
          } catch (const UnrelatedFile&) {  // NOLINT(bugprone-empty-catch): it is opened again
          } catch (const Error&) {
            first_bad = index;
          }
        });
      });
}

}  // namespace

Catalog::Catalog(Inputs inputs, const Config& config,
                 const std::vector<std::filesystem::path>& written)
    : inputs_(std::move(inputs)) {
  if (inputs_.paths.empty()) refuse_usage("no input is named");
  if (inputs_.skip_columns > most_label_columns)
    refuse_usage("--skip-columns is {}; allowed: 0 to {}", inputs_.skip_columns,
                 most_label_columns);
  std::vector<InputFile> found = find_inputs(inputs_, written, passed_over_);
  open_in_parallel(found, inputs_, config.host_threads.value_or(usable_threads()));
  std::string hint;
  for (InputFile& file : found) {
    try {
      // Alone, since libsndfile keeps the cause of a failure in one place for all threads.
      if (!file.reader) open_file(file, inputs_);
    } catch (const UnrelatedFile& error) {
      if (!file.found) throw;
      passed_over_.push_back(file.path);
      if (hint.empty()) hint = std::string(": ") + error.what();
      continue;
    }
    const std::size_t count = file.reader->lengths.size();
    if (signals_.size() + count > most_signals)
      refuse_data("the inputs pass the limit of {} signals", most_signals);
    files_.push_back(std::move(file));
    for (std::uint32_t row = 0; row < count; ++row) {
      signals_.push_back({static_cast<std::uint32_t>(files_.size() - 1), row});
      if (length(signals_.size() - 1) == 0)
        refuse_data("{}: the signal is empty", describe(signals_.size() - 1));
    }
  }
  if (files_.empty()) {
    refuse_data(
        "found no input ({}) in {} ({} passed over){}", fmt::join(input_extensions(), ", "),
        fmt::join(std::vector<std::string>(inputs_.paths.begin(), inputs_.paths.end()), ", "),
        passed_over_.size(), hint);
  }
  if (inputs_.skip_columns > 0 &&
      std::ranges::none_of(files_, [](const auto& file) { return file.reader->has_columns; })) {
    refuse_usage("--skip-columns needs a table or an array with two axes, and {} is neither",
                 files_[0].path.string());
  }
}

Lengths Catalog::lengths() const {
  std::vector<std::size_t> all;
  for (const InputFile& file : files_)
    all.insert(all.end(), file.reader->lengths.begin(), file.reader->lengths.end());
  return Lengths(all);
}

std::string Catalog::name(std::size_t signal) const {
  const InputFile& file = file_of(signal);
  if (file.reader->lengths.size() == 1) return file.stem;
  return fmt::format("{}_{}", file.stem.string(), signals_[signal].row);
}

std::string Catalog::describe(std::size_t signal) const {
  const InputFile& file = file_of(signal);
  const std::string place = file.reader->place(signals_[signal].row);
  return file.path.string() + (place.empty() ? "" : ", " + place);
}

}  // namespace planeflow::datasets
