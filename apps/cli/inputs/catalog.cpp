#include "cli/inputs/catalog.hpp"

#include <fmt/ranges.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "cli/failure.hpp"
#include "cli/inputs/table_head.hpp"
#include "plan/layout.hpp"

namespace planeflow::cli {
namespace {

class SignalStore final : public detail::Store {
 public:
  SignalStore(const Catalog& catalog, std::span<const std::size_t> chosen,
              std::shared_ptr<const detail::Layout> layout)
      : catalog_(&catalog), chosen_(chosen), layout_(std::move(layout)) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    std::span rest(reinterpret_cast<float*>(to.data()), to.size() / sizeof(float));
    std::vector<Stretch> stretches;
    std::size_t item = layout_->item_at(offset);
    for (std::size_t first = offset / sizeof(float) - layout_->start(item); !rest.empty();
         ++item, first = 0) {
      const auto [file, index] = catalog_->signals()[chosen_[item]];
      const std::span part = rest.first(std::min(rest.size(), layout_->length(item) - first));
      rest = rest.subspan(part.size());
      const std::size_t own = catalog_->own_length(chosen_[item]);
      const std::size_t there = std::min(part.size(), own - std::min(own, first));
      std::ranges::fill(part.subspan(there), 0.0F);
      if (there > 0) stretches.push_back({index, first, part.first(there)});
      const bool goes_on = !rest.empty() && chosen_[item + 1] == chosen_[item] + 1 &&
                           catalog_->signals()[chosen_[item + 1]].file == file;
      if (goes_on || stretches.empty()) continue;
      catalog_->files()[file].source->read(stretches);
      stretches.clear();
    }
  }

 private:
  const Catalog* catalog_;
  std::span<const std::size_t> chosen_;
  std::shared_ptr<const detail::Layout> layout_;
};

/// Leaves the source of a bad file empty.
void open_in_parallel(std::vector<InputFile>& files, const InputOptions& options,
                      std::size_t threads) {
  std::atomic<std::size_t> first_bad = files.size();
  tbb::task_arena(std::min(static_cast<int>(threads), tbb::info::default_concurrency()))
      .execute([&] {
        tbb::parallel_for(std::size_t{0}, files.size(), [&](std::size_t index) {
          try {
            if (index < first_bad) files[index].source = open_source(files[index].path, options);
          } catch (const NotATable&) {  // NOLINT(bugprone-empty-catch): the caller opens it again
          } catch (const Error&) {
            first_bad = index;
          }
        });
      });
}

}  // namespace

Catalog::Catalog(const std::vector<std::string>& arguments, const InputOptions& options,
                 const std::vector<std::filesystem::path>& own, std::size_t threads)
    : length_(options.length) {
  std::vector<InputFile> found = find_inputs(arguments, own, passed_over_);
  open_in_parallel(found, options, threads);
  std::string hint;
  for (InputFile& file : found) {
    try {
      // Alone, since libsndfile keeps the cause of a failure in one place for all threads.
      if (!file.source) file.source = open_source(file.path, options);
    } catch (const NotATable& error) {
      if (!file.found) throw;
      passed_over_.push_back(file.path);
      if (hint.empty()) hint = std::string(": ") + error.what();
      continue;
    }
    const std::size_t count = file.source->lengths.size();
    if (signals_.size() + count > most_signals)
      refuse_data("the inputs pass the limit of {} signals", most_signals);
    files_.push_back(std::move(file));
    for (std::uint32_t index = 0; index < count; ++index) {
      signals_.push_back({static_cast<std::uint32_t>(files_.size() - 1), index});
      if (own_length(signals_.size() - 1) == 0)
        refuse_data("{}: the signal is empty", describe(signals_.size() - 1));
    }
  }
  if (files_.empty()) {
    refuse_data(
        "found no .npy, .wav or .flac file and no .csv, .tsv or .txt table in {} ({} passed "
        "over){}",
        fmt::join(arguments, ", "), passed_over_.size(), hint);
  }
  if (options.skip_columns > 0 &&
      std::ranges::none_of(files_, [](const auto& file) { return file.source->has_columns; })) {
    refuse_usage("--skip-columns needs a table or an array with two axes, and {} is neither",
                 files_[0].path.string());
  }
}

std::size_t Catalog::own_length(std::size_t signal) const {
  return files_[signals_[signal].file].source->lengths[signals_[signal].index];
}

std::string Catalog::describe(std::size_t signal) const {
  const InputFile& file = files_[signals_[signal].file];
  const std::string place = file.source->place(signals_[signal].index);
  return file.path.string() + (place.empty() ? "" : ", " + place);
}

std::filesystem::path Catalog::output_name(std::size_t signal) const {
  const InputFile& file = files_[signals_[signal].file];
  if (file.source->lengths.size() == 1) return file.stem.string() + ".npy";
  return fmt::format("{}_{}.npy", file.stem.string(), signals_[signal].index);
}

void Catalog::check_sample_rate(double given) const {
  for (const InputFile& file : files_) {
    const double rate = file.source->sample_rate.value_or(given);
    if (rate < given || rate > given) {
      refuse_data("--sample-rate is {}, but {} has {} Hz; nothing is resampled", given,
                  file.path.string(), rate);
    }
  }
}

double Catalog::common_sample_rate() const {
  double common = 0;
  for (const InputFile& file : files_) {
    const std::optional<double> rate = file.source->sample_rate;
    if (!rate)
      refuse_usage("{} carries no sample rate; give it with --sample-rate", file.path.string());
    if (common > 0 && *rate != common) {
      refuse_data(
          "{} has {} Hz, but {} has {} Hz; mel bands need one rate, and nothing is resampled",
          files_[0].path.string(), common, file.path.string(), *rate);
    }
    common = *rate;
  }
  return common;
}

detail::BindingSpec Catalog::bind(std::span<const std::size_t> chosen) const {
  detail::BindingSpec spec{.element_bytes = sizeof(float)};
  auto& lengths = spec.lengths.emplace();
  for (const std::size_t signal : chosen) lengths.push_back(length(signal));
  spec.open = [this, chosen, layout = std::make_shared<const detail::Layout>(spec, chosen.size())] {
    return std::make_unique<SignalStore>(*this, chosen, layout);
  };
  return spec;
}

}  // namespace planeflow::cli
