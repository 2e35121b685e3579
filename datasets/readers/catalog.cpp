#include "readers/catalog.hpp"

#include <fmt/ranges.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>
#include <tuple>

#include <planeflow/preparation.hpp>

#include "readers/mixed_kinds.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_label_columns = 1'000'000;
constexpr std::size_t most_named_label_columns = 100;
/// A rate that was given may differ by this share from one that was measured.
constexpr double clock_tolerance = 0.05;

void check_request(const Inputs& inputs) {
  if (inputs.paths.empty()) refuse_usage("no input is named");
  if (inputs.skip_columns > most_label_columns)
    refuse_usage("--skip-columns is {}; allowed: 0 to {}", inputs.skip_columns, most_label_columns);
  if (inputs.label_columns.size() > most_named_label_columns)
    refuse_usage("--label-columns passes the limit of {} columns", most_named_label_columns);
  if (inputs.raw_channels != 1 && inputs.raw.empty()) refuse_usage("--raw-channels needs --raw");
  if (const int axis = inputs.time_axis.value_or(0); axis < -3 || axis > 2)
    refuse_usage("--time-axis is {}; allowed: 0 to 2, or -1 for the last", axis);
}

/// Whether it is the file's fault, rather than the request's or the machine's.
bool is_bad_file(const Error& error) {
  return error.kind() == Error::Kind::invalid_data || error.kind() == Error::Kind::io;
}

void open_with_likely_flags(InputFile& file, const Inputs& inputs) {
  const auto open_with = [&](const Inputs& likely, const Error& error, const std::string& flag) {
    open_with_likely_flags(file, likely);
    file.reader->warnings.push_back(
        fmt::format("a run would stop: {}. It is shown as with {}", error.what(), flag));
  };
  try {
    file.open(inputs);
  } catch (const NeedsTimeAxis& error) {
    Inputs likely = inputs;
    likely.time_axis = error.likely;
    open_with(likely, error, fmt::format("--time-axis {}", error.likely));
  } catch (const NeedsVariable& error) {
    if (!inputs.variables.empty()) throw;
    Inputs likely = inputs;
    likely.variables = {"*"};
    try {
      open_with(likely, error, "--variable '*'");
    } catch (const Error&) {
      // The list of the arrays says more than the fault of one that may not be wanted.
      throw NeedsVariable(error.what());
    }
  }
}

}  // namespace

Catalog::Catalog(Inputs inputs, const Config& config, const CatalogUse& use)
    : inputs_(std::move(inputs)), given_rate_(use.chain ? use.chain->sample_rate() : std::nullopt) {
  check_request(inputs_);
  std::vector<InputFile> found = find_inputs(inputs_, use.written, passed_over_);
  // Readers may copy the options, and a shell may have put a great many paths among them.
  std::vector<std::filesystem::path> paths = std::exchange(inputs_.paths, {});
  open_in_parallel(found, use, config.host_threads.value_or(usable_threads()));
  for (InputFile& file : found) take(file, use, found.size() > 1);
  inputs_.paths = std::move(paths);

  std::set<std::filesystem::path> companions;
  for (const InputFile& file : files_)
    companions.insert(file.reader->companions.begin(), file.reader->companions.end());
  std::erase_if(passed_over_, [&](const LeftOut& each) { return companions.contains(each.file); });
  if (!use.inspects) require_signals();
  warnings_ = check_kinds(files_, passed_over_, inputs_, use.inspects);
}

void Catalog::open(InputFile& file, const CatalogUse& use) const {
  try {
    if (use.inspects) {
      open_with_likely_flags(file, inputs_);
    } else {
      file.open(inputs_);
    }
    if (inputs_.skip_bad && use.chain) require_suited(file, *use.chain);
    if (inputs_.skip_bad) file.check_samples();
  } catch (const Error&) {
    file.reader.reset();
    throw;
  }
}

/// A missing sample rate is left to the run, since it is a flag that is missing.
void Catalog::require_suited(const InputFile& file, const Chain& chain) const {
  std::set<std::tuple<std::size_t, std::optional<double>, bool>> tried;
  for (const std::size_t row : file.picked) {
    const std::size_t length = file.reader->lengths[row];
    const std::optional<double> rate = rate_of(*file.reader, row);
    const bool is_complex = file.reader->is_complex(row);
    if (!tried.emplace(length, rate, is_complex).second) continue;
    if (!rate && chain.needs_sample_rate()) refuse_data("{}", lacks_rate(file.path.native()));
    if (rate && given_rate_ && rate != given_rate_)
      refuse_data("--sample-rate is {}, but {} has {} Hz", *given_rate_, file.describe(row), *rate);
    try {
      const DType samples = is_complex ? dtype_of<std::complex<float>> : dtype_of<float>;
      const Preparation preparation(chain.for_samples(samples), Lengths(1, length), {rate});
      if (preparation.lengths().count() > 0)
        static_cast<void>(preparation.chain().shape(preparation.lengths()[0]));
    } catch (const SignalError& error) {
      refuse_data("{}: {}", file.describe(row), error.problem());
    } catch (const Error& error) {
      refuse_data("{}: {}", file.describe(row), error.what());
    }
  }
}

/// Leaves the reader of a bad file empty.
void Catalog::open_in_parallel(std::vector<InputFile>& files, const CatalogUse& use,
                               std::size_t threads) const {
  // A single bad file would be read twice.
  if (files.size() == 1) return;
  std::atomic<std::size_t> first_bad = files.size();
  tbb::task_arena(std::clamp(static_cast<int>(threads), 1, tbb::info::default_concurrency()))
      .execute([&] {
        tbb::parallel_for(std::size_t{0}, files.size(), [&](std::size_t index) {
          try {
            if (index < first_bad) open(files[index], use);
          } catch (const UnrelatedFile&) {  // NOLINT(bugprone-empty-catch): it is opened again
          } catch (const Error&) {
            if (!inputs_.skip_bad && !use.inspects) first_bad = index;
          }
        });
      });
}

void Catalog::take(InputFile& file, const CatalogUse& use, bool has_others) {
  try {
    // Alone, since libsndfile keeps the cause of a failure in one place for all threads.
    if (!file.reader) open(file, use);
  } catch (const Error& error) {
    const bool is_mistyped = !file.found && !status_of(file.path);
    if (!is_bad_file(error) || is_mistyped) throw;
    if (file.found && dynamic_cast<const UnrelatedFile*>(&error) != nullptr) {
      passed_over_.push_back({file.path, error.what()});
    } else if (inputs_.skip_bad || use.inspects) {
      skipped_.push_back({file.path, error.what()});
    } else if (has_others && dynamic_cast<const NeedsFlag*>(&error) == nullptr) {
      throw Error(error.kind(), std::string(error.what()) +
                                    "; --skip-bad goes on without such files, and --include or "
                                    "--exclude picks files by name");
    } else {
      throw;
    }
    return;
  }
  if (signals_.size() + file.picked.size() > most_signals)
    refuse_data("the inputs pass the limit of {} signals", most_signals);
  for (const std::size_t row : std::exchange(file.picked, {}))
    signals_.push_back(
        {static_cast<std::uint32_t>(files_.size()), static_cast<std::uint32_t>(row)});
  files_.push_back(std::move(file));
}

void Catalog::require_signals() const {
  if (files_.empty() && !skipped_.empty()) {
    refuse_data("--skip-bad leaves no input of {}: {}", counted(skipped_.size(), "file"),
                skipped_[0].cause);
  }
  if (files_.empty()) {
    refuse_data(
        "found no input ({}) in {} ({} passed over){}", fmt::join(input_extensions(inputs_), ", "),
        fmt::join(std::vector<std::string>(inputs_.paths.begin(), inputs_.paths.end()), ", "),
        passed_over_.size(), why_passed_over(passed_over_));
  }
  if ((inputs_.skip_columns > 0 || !inputs_.label_columns.empty()) &&
      std::ranges::none_of(files_, [](const auto& file) { return file.reader->has_columns; })) {
    refuse_usage(
        "{} needs a table or an array with two axes and a signal in each row, and {} is neither",
        inputs_.skip_columns > 0 ? "--skip-columns" : "--label-columns", files_[0].path.string());
  }
}

std::optional<double> Catalog::rate_of(const Reader& reader, std::size_t row) const {
  const std::optional<double> rate = reader.sample_rate(row);
  const bool is_corrected = rate && given_rate_ && reader.has_measured_rate &&
                            std::abs(*rate - *given_rate_) <= clock_tolerance * *given_rate_;
  return is_corrected ? given_rate_ : rate;
}

std::vector<std::filesystem::path> Catalog::passed_over_paths() const {
  std::vector<std::filesystem::path> paths;
  for (const LeftOut& each : passed_over_) paths.push_back(each.file);
  return paths;
}

std::vector<std::string> Catalog::all_warnings() const {
  std::vector<std::string> all = warnings_;
  for (const InputFile& file : files_)
    all.insert(all.end(), file.reader->warnings.begin(), file.reader->warnings.end());
  return all;
}

Lengths Catalog::lengths() const {
  std::vector<std::size_t> all(signals_.size());
  for (std::size_t signal = 0; signal < all.size(); ++signal) all[signal] = length(signal);
  return Lengths(all);
}

std::string Catalog::name(std::size_t signal) const {
  const InputFile& file = file_of(signal);
  if (file.reader->lengths.size() == 1) return file.stem;
  return fmt::format("{}_{}", file.stem.string(), signals_[signal].row);
}

}  // namespace planeflow::datasets
