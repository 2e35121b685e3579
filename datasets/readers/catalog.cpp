#include "readers/catalog.hpp"

#include <fmt/ranges.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>
#include <set>
#include <tuple>

#include "readers/derived.hpp"
#include "readers/mixed_kinds.hpp"
#include "readers/rules.hpp"
#include "refuse.hpp"
#include "timeline/start_times.hpp"
#include "timeline/timeline.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_label_columns = 1'000'000;
constexpr std::size_t most_named_label_columns = 100;
constexpr const char* advice_on_bad_files =
    "; `skip_bad` goes on without such files, and `include` or `exclude` picks files by name";

void check_request(const Inputs& inputs) {
  if (inputs.paths.empty()) refuse_usage("no input is named");
  if (inputs.skip_columns > most_label_columns)
    refuse_usage("`skip_columns` is {}; allowed: 0 to {}", inputs.skip_columns, most_label_columns);
  if (inputs.label_columns.size() > most_named_label_columns)
    refuse_usage("`label_columns` passes the limit of {} columns", most_named_label_columns);
  if (inputs.iq && inputs.mono) refuse_usage("`iq` and `mono` do not go together");
  if (inputs.events.empty() && (inputs.onsets_only || !inputs.select.empty()))
    refuse_usage("{} needs `events`", inputs.onsets_only ? "`onsets_only`" : "`select`");
  if (inputs.labelled_only && inputs.labels.empty()) refuse_usage("`labelled_only` needs `labels`");
  if (!inputs.time_zone.empty() && !asks_for_timeline(inputs))
    refuse_usage("`time_zone` needs `time_from_name` or `join`");
  if (asks_for_timeline(inputs) && !(inputs.events.empty() && inputs.labels.empty()))
    refuse_usage("a timeline gives one long plane, so it takes no {}",
                 inputs.events.empty() ? "`labels`" : "`events`");
  if (inputs.raw_channels != 1 && inputs.raw.empty()) refuse_usage("`raw_channels` needs `raw`");
  if (const int axis = inputs.time_axis.value_or(0); axis < -3 || axis > 2)
    refuse_usage("`time_axis` is {}; allowed: 0 to 2, or -1 for the last", axis);
}

/// Whether it is the file's fault, rather than the request's or the machine's.
bool is_bad_file(const Error& error) {
  return error.kind() == Error::Kind::invalid_data || error.kind() == Error::Kind::io;
}

/// For calls that wait for a store, and so want more threads than TBB would give them.
void for_each_while_waiting(std::size_t count, const std::function<void(std::size_t)>& call) {
  constexpr std::size_t most_threads = 16;
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads(std::min(count, most_threads));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) call(index);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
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
    open_with(likely, error, fmt::format("`time_axis={}`", error.likely));
  } catch (const NeedsVariable& error) {
    if (!inputs.variables.empty()) throw;
    Inputs likely = inputs;
    likely.variables = {"*"};
    try {
      open_with(likely, error, "`variables='*'`");
    } catch (const Error&) {
      // The list of the arrays says more than the fault of one that may not be wanted.
      throw NeedsVariable(error.what());
    }
  }
}

void require_suited(const InputFile& file, const Chain& chain, const Inputs& inputs) {
  std::vector<std::size_t> lengths;
  PlanOptions options{.stack_channels = inputs.stack_channels};
  // Without events, an offset would be refused.
  if (!inputs.events.empty() && chain.has(Declaration::Effect::makes_windows))
    options.events.emplace();
  const bool are_together = inputs.stack_channels || chain.has(Declaration::Effect::mixes_channels);
  std::set<std::tuple<std::size_t, std::optional<double>, bool>> tried;
  const auto check = [&](std::span<const std::size_t> rows) {
    lengths.clear();
    options.sample_rates.clear();
    for (const std::size_t row : rows) {
      lengths.push_back(file.reader->lengths[row]);
      try {
        options.sample_rates.push_back(rate_under(chain, file, row));
      } catch (const Error& error) {
        // Beside files that have a rate, a missing one is this file's fault and not the request's.
        refuse_data("{}", error.what());
      }
    }
    try {
      const bool is_complex = file.reader->is_complex(rows[0]);
      const DType samples = is_complex ? dtype_of<std::complex<float>> : dtype_of<float>;
      static_cast<void>(Plan(chain.for_samples(samples), Lengths(lengths), options));
    } catch (const SignalError& error) {
      refuse_data("{}: {}", file.describe(rows[error.signal()]), error.problem());
    } catch (const Error& error) {
      refuse_data("{}: {}", file.describe(rows[0]), error.what());
    }
  };
  const Reader& reader = *file.reader;
  for (const std::vector<std::size_t>& rows : by_recording(reader, file.picked)) {
    if (are_together) {
      check(rows);
      continue;
    }
    for (const std::size_t& row : rows) {
      if (tried.emplace(reader.lengths[row], reader.sample_rate(row), reader.is_complex(row))
              .second)
        check({&row, 1});
    }
  }
}

}  // namespace

Catalog::Catalog(Inputs inputs, const Config& config, const CatalogUse& use)
    : inputs_(std::move(inputs)) {
  check_request(inputs_);
  if (asks_for_timeline(inputs_)) start_times_ = std::make_shared<const StartTimes>(inputs_);
  std::vector<InputFile> found = find_inputs(inputs_, use.written, passed_over_);
  if (!inputs_.labels.empty() && !found.empty()) {
    label_table_ =
        std::make_shared<LabelTable>(inputs_.labels, inputs_.labelled_only, found, passed_over_);
  }
  // Readers may copy the options, and a shell may have put a great many paths among them.
  std::vector<std::filesystem::path> paths = std::exchange(inputs_.paths, {});
  inputs_.objects.clear();
  // A single bad file would be read twice.
  if (found.size() > 1)
    open_in_parallel(found, use, config.host_threads ? *config.host_threads : usable_threads());
  files_.reserve(found.size());
  for (InputFile& file : found) take(file, use, found.size() > 1);
  inputs_.paths = std::move(paths);

  std::set<std::filesystem::path> companions;
  for (const InputFile& file : files_)
    companions.insert(file.reader->companions.begin(), file.reader->companions.end());
  std::erase_if(passed_over_, [&](const LeftOut& each) { return companions.contains(each.file); });
  if (!use.inspects) require_signals();
  for (LeftOut& each : take_unread_recordings(files_, passed_over_, inputs_)) {
    if (!inputs_.skip_bad && !use.inspects) refuse_data("{}{}", each.cause, advice_on_bad_files);
    skipped_.push_back(std::move(each));
  }
  warnings_ = check_kinds(files_, passed_over_, inputs_, use.inspects);
  if (label_table_) std::ranges::copy(label_table_->warnings(), std::back_inserter(warnings_));
  if (start_times_ && !use.inspects) join_files(use.chain.value_or(Chain()));
}

void Catalog::join_files(const Chain& chain) {
  timeline_ = std::make_shared<const Timeline>(std::make_shared<const Catalog>(*this), chain);
  timeline_length_ = timeline_->length();
  const auto first = std::span(timeline_->files()->signals())
                         .subspan(timeline_->recordings()[0].signal, timeline_->channels());
  signals_.assign(first.begin(), first.end());
  std::ranges::move(timeline_->warnings(), std::back_inserter(warnings_));
}

Metadata Catalog::metadata(std::size_t signal) const {
  Metadata stated = file_of(signal).reader->metadata(signals_[signal].row);
  if (!timeline_) return stated;
  stated.recording = 0;
  stated.start_seconds = 0;
  stated.start_time = timeline_->recordings()[0].start;
  return stated;
}

Catalog Catalog::without(const std::map<std::size_t, std::string>& bad) const {
  Catalog rest = *this;
  rest.files_.clear();
  rest.signals_.clear();
  auto signal = signals_.begin();
  for (std::size_t index = 0; index < files_.size(); ++index) {
    const auto cause = bad.find(index);
    for (; signal != signals_.end() && signal->file == index; ++signal) {
      if (cause == bad.end())
        rest.signals_.push_back({static_cast<std::uint32_t>(rest.files_.size()), signal->row});
    }
    if (cause == bad.end()) {
      rest.files_.push_back(files_[index]);
    } else {
      rest.skipped_.push_back({files_[index].path, cause->second});
    }
  }
  rest.require_signals();
  return rest;
}

void Catalog::open(InputFile& file, const CatalogUse& use) const {
  try {
    if (use.inspects) {
      open_with_likely_flags(file, inputs_);
    } else {
      file.open(inputs_);
    }
    if (label_table_) label_table_->of(file);
    if (start_times_) static_cast<void>(start_times_->of(file, file.picked[0]));
    // On a timeline, a file need not give a plane by itself.
    if (inputs_.skip_bad && use.chain && !start_times_) require_suited(file, *use.chain, inputs_);
    if (inputs_.skip_bad) file.check_samples();
  } catch (const Error&) {
    file.reader.reset();
    throw;
  }
}

/// Leaves the reader of a bad file empty.
void Catalog::open_in_parallel(std::vector<InputFile>& files, const CatalogUse& use,
                               std::size_t threads) const {
  std::atomic<std::size_t> first_bad = files.size();
  const auto try_to_open = [&](std::size_t index) {
    try {
      if (index < first_bad) open(files[index], use);
    } catch (const UnrelatedFile&) {  // NOLINT(bugprone-empty-catch): it is opened again
    } catch (const Error&) {
      if (!inputs_.skip_bad && !use.inspects) first_bad = index;
    }
  };
  if (std::ranges::any_of(files,
                          [](auto& file) { return file.system && file.system->has_objects(); }))
    return for_each_while_waiting(files.size(), try_to_open);
  tbb::task_arena(std::clamp(static_cast<int>(threads), 1, tbb::info::default_concurrency()))
      .execute([&] { tbb::parallel_for(std::size_t{0}, files.size(), try_to_open); });
}

void Catalog::take(InputFile& file, const CatalogUse& use, bool has_others) {
  try {
    // Alone, since libsndfile keeps the cause of a failure in one place for all threads.
    if (!file.reader) open(file, use);
  } catch (const Error& error) {
    const bool is_mistyped = !file.found && !file.location().status();
    if (!is_bad_file(error) || is_mistyped) throw;
    if (file.found && dynamic_cast<const UnrelatedFile*>(&error) != nullptr) {
      passed_over_.push_back({file.path, error.what()});
    } else if (inputs_.skip_bad || use.inspects) {
      skipped_.push_back({file.path, error.what()});
    } else if (has_others && dynamic_cast<const NeedsFlag*>(&error) == nullptr) {
      throw Error(error.kind(), std::string(error.what()) + advice_on_bad_files);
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
    refuse_data("`skip_bad` leaves no input of {}: {}", counted(skipped_.size(), "file"),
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
        inputs_.skip_columns > 0 ? "`skip_columns`" : "`label_columns`", files_[0].path.string());
  }
}

std::vector<std::filesystem::path> Catalog::passed_over_paths() const {
  std::vector<std::filesystem::path> paths;
  for (const LeftOut& each : passed_over_) paths.push_back(each.file);
  return paths;
}

std::vector<Notice> Catalog::all_warnings() const {
  std::vector<Notice> all;
  for (const std::string& text : warnings_) all.push_back({text});
  for (const InputFile& file : files_) {
    for (const std::string& text : file.reader->warnings) all.push_back({text, file.path});
  }
  return all;
}

std::vector<std::size_t> Catalog::all_signals() const {
  std::vector<std::size_t> all(signals_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Lengths Catalog::lengths(std::span<const std::size_t> chosen) const {
  std::vector<std::size_t> all(chosen.size());
  std::ranges::transform(chosen, all.begin(),
                         [this](std::size_t signal) { return length(signal); });
  return Lengths(all);
}

std::vector<std::size_t> Catalog::channels() const {
  std::vector<std::size_t> counts;
  std::vector<std::size_t> rows;
  for (std::size_t signal = 0; signal < signals_.size(); ++signal) {
    rows.push_back(signals_[signal].row);
    if (signal + 1 < signals_.size() && signals_[signal + 1].file == signals_[signal].file)
      continue;
    for (const auto& channels : by_recording(*file_of(signal).reader, rows))
      counts.push_back(channels.size());
    rows.clear();
  }
  return counts;
}

std::string Catalog::name(std::size_t signal) const {
  const InputFile& file = file_of(signal);
  if (file.reader->lengths.size() == 1) return file.stem;
  return fmt::format("{}_{}", file.stem.string(), signals_[signal].row);
}

std::pair<std::size_t, std::size_t> signals_of(const Catalog& catalog, std::size_t file) {
  const auto own = std::ranges::equal_range(
      catalog.signals(), file, {}, [](Catalog::Entry entry) { return std::size_t{entry.file}; });
  const auto first = static_cast<std::size_t>(own.begin() - catalog.signals().begin());
  return {first, first + own.size()};
}

}  // namespace planeflow::datasets
