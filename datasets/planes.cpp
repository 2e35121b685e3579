#include "planes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <functional>
#include <utility>

#include <planeflow/detail/checked.hpp>

#include "events/window_inputs.hpp"
#include "labels.hpp"
#include "readers/derived.hpp"
#include "readers/sources.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using Effect = Declaration::Effect;

Chain for_samples_of(const Chain& chain, const Catalog& catalog) {
  require_real_or_complex(catalog, catalog.all_signals());
  const bool is_complex = catalog.is_complex(0);
  try {
    return chain.for_samples(is_complex ? dtype_of<std::complex<float>> : dtype_of<float>);
  } catch (const Error& error) {
    refuse_data("{}: {}", catalog.describe(0), error.what());
  }
}

std::optional<Events> checked_events(const Chain& chain, const Catalog& catalog,
                                     const Rates& rates) {
  if (catalog.inputs().events.empty()) return std::nullopt;
  return read_events(catalog, chain, rates);
}

Plan plan_of(const Chain& chain, const Catalog& catalog, const Rates& rates, const Events* events) {
  const Chain suited = for_samples_of(chain, catalog);
  PlanOptions options{rates, catalog.channels(), catalog.inputs().stack_channels};
  if (events != nullptr) options.events = events->windows;
  try {
    return {suited, catalog.lengths(), options};
  } catch (const SignalError& error) {
    refuse_data("{}: {}", catalog.describe(error.signal()), error.problem());
  } catch (const Error& error) {
    // The only fault that lies in several signals together is that their rates differ.
    const auto pair = std::ranges::adjacent_find(rates, std::not_equal_to());
    if (error.kind() != Error::Kind::invalid_data || pair == rates.end()) throw;
    const auto signal = static_cast<std::size_t>(pair - rates.begin());
    refuse_data("{} has {} Hz, but {} has {} Hz: {}", catalog.describe(signal), pair[0].value_or(0),
                catalog.describe(signal + 1), pair[1].value_or(0), error.what());
  }
}

Lengths channels_of_examples(const Plan& plan, const Catalog& catalog) {
  if (!catalog.inputs().stack_channels) return {plan.count(), 1};
  const Lengths recordings(catalog.channels());
  std::vector<std::size_t> each;
  for (std::size_t plane = 0; plane < plan.count(); plane += each.back())
    each.push_back(recordings[recordings.item_at(plan.origin(plane).signal)]);
  return Lengths(each);
}

/// How many of a signal's samples lie in some window.
std::size_t covered_samples(const WindowInput& input) {
  const auto length = static_cast<std::size_t>(std::llround(input.window.length));
  const auto step = static_cast<std::size_t>(std::llround(input.window.step));
  if (input.length < length) return input.window.pads ? input.length : 0;
  const std::size_t steps = (input.length - length) / step;
  const std::size_t next = std::min(steps * step + std::max(step, length), input.length);
  return steps * std::min(step, length) + length + (input.window.pads ? input.length - next : 0);
}

}  // namespace

Planes::Planes(Chain chain, std::shared_ptr<const Catalog> catalog, const Outputs& outputs,
               PlanesOptions options)
    : chain_(std::move(chain)),
      catalog_(std::move(catalog)),
      are_images_(outputs.format == Outputs::Format::png),
      dtype_(are_images_ ? dtype_of<std::uint8_t> : outputs.dtype),
      group_by_(outputs.group_by),
      options_(std::move(options)),
      rates_(checked_rates()),
      events_(checked_events(chain_, *catalog_, rates_)),
      columns_(checked_columns()),
      plan_(plan_of(chain_, *catalog_, rates_, events())),
      channels_(channels_of_examples(plan_, *catalog_)),
      // A run checks its files once, before it gives the output its name.
      samples_(columns_ ? nullptr
                        : source_of(catalog_, catalog_->all_signals(),
                                    {.takes_pcm = chain_.takes_pcm(), .checks_files = false})),
      count_by_file_(catalog_->files().size()),
      has_windows_(chain_.has(Effect::makes_windows) ||
                   plan_.count() > catalog_->signals().size()) {
  if (count() == 0)
    refuse_data(
        "no signal is long enough to give a plane; `Window.pad_last` fills a window with zeros");
  check_outputs(outputs);
  for (std::size_t plane = 0; plane < count(); ++plane) {
    ++count_by_file_[catalog_->signals()[signal(plane)].file];
    try {
      total_bytes_ = detail::checked_sum(
          total_bytes_,
          detail::checked_product(shape(plane).size(), channels(plane) * number_type().bytes));
    } catch (const Error& error) {
      refuse_data("{}: {}", describe(plane), error.what());
    }
  }
  if (!group_by_.empty()) name_groups();
}

void Planes::check_outputs(const Outputs& outputs) {
  const bool has_pairs = shape(0).channels == 2;
  if (!chain_.has_transform()) {
    if (are_images_ || !outputs.preview.empty())
      refuse_usage("{} needs a transform", are_images_ ? "`format=png`" : "`preview`");
    if (has_pairs && dtype_ == dtype_of<float>) dtype_ = dtype_of<std::complex<float>>;
  }
  if (are_images_ && catalog_->inputs().stack_channels)
    refuse_usage("`format=png` holds one channel in an image, so it cannot do `stack_channels`");
  if (is_complex() ? !has_pairs
                   : dtype_ != dtype_of<float> && dtype_ != dtype_of<Float16> &&
                         dtype_ != dtype_of<std::uint8_t>) {
    refuse_usage("`dtype` is {}; allowed: float32, float16 or uint8{}", dtype_.name(),
                 has_pairs || is_complex() ? ", and complex64 for complex planes" : "");
  }
}

Rates Planes::checked_rates() {
  // A chain that is not whole throws here, where no signal gets the blame.
  static_cast<void>(chain_.name());
  const std::vector<std::size_t> all = catalog_->all_signals();
  Rates rates = rates_under(chain_, *catalog_, all);
  require_one_unit_to_mix(chain_, *catalog_, all);
  try {
    require_one_full_scale(chain_, *catalog_, all);
    Rates agreed = agreed_rates(rates, chain_, *catalog_, all, options_.in_one_array);
    require_one_unit(chain_, *catalog_, all);
    if (!is_migrated()) return agreed;
  } catch (const Error& error) {
    if (!is_migrated()) throw;
    mixes_.push_back({fmt::format("a new run would stop: {}", error.what())});
  }
  return rates;
}

std::optional<TimelineColumns> Planes::checked_columns() const {
  if (!catalog_->timeline()) return std::nullopt;
  return TimelineColumns(chain_, *catalog_, catalog_->all_signals(), number_type(), false);
}

std::vector<double> Planes::rows_of_job() const {
  if (!chain_.has(Effect::resizes)) return {};
  const auto leaves_frequencies_unset = [](const Link& link) {
    const auto frequencies = link.values().find("frequencies");
    return frequencies != link.values().end() && frequencies->second == Value();
  };
  if (std::ranges::none_of(chain_.links(), leaves_frequencies_unset)) return {};
  return plane_chain().axes(plan_.lengths().longest()).rows.positions;
}

double Planes::share_left_out() const {
  if (!chain_.has(Effect::makes_windows) || events_) return 0;
  WindowInputs inputs(chain_, *catalog_, rates_);
  std::size_t total = 0;
  std::size_t covered = 0;
  for (std::size_t signal = 0; signal < rates_.size(); ++signal) {
    total += inputs.of(signal).length;
    covered += covered_samples(inputs.of(signal));
  }
  return static_cast<double>(total - covered) / static_cast<double>(total);
}

std::vector<LeftOut> Planes::skipped() const {
  std::vector<LeftOut> all = catalog_->skipped();
  for (LeftOut& each : all) {
    if (options_.spell) each.cause = options_.spell(each.cause);
  }
  return all;
}

std::vector<Notice> Planes::warnings() const {
  std::vector<Notice> all = catalog_->all_warnings();
  if (chain_before_migration() != chain_) {
    all.push_back(
        {"an earlier version began this output, so it keeps that version's defaults; "
         "`force` without `resume` starts again with the present ones"});
  }
  all.insert(all.end(), mixes_.begin(), mixes_.end());
  if (events_ && !events_->warning.empty()) all.push_back({events_->warning});
  for (const auto& [message, signal] : plan_.warnings()) {
    const std::string subject = signal ? catalog_->describe(*signal) : "";
    all.push_back({signal ? fmt::format("{}: {}", subject, message) : message, subject});
  }
  return all;
}

std::optional<double> Planes::start_seconds(std::size_t plane) const {
  const auto [signal, start] = origin(plane);
  const std::optional<double> taken = rates_[signal];
  if (!taken) return std::nullopt;
  // The start counts after resampling. A measured rate is the file's own clock.
  const double rate = plane_chain().sample_rate().value_or(*taken) *
                      (catalog_->sample_rate(signal).value_or(*taken) / *taken);
  return catalog_->metadata(signal).start_seconds + static_cast<double>(start) / rate;
}

std::string Planes::channel_names(std::size_t plane) const {
  std::vector<std::string> names(channels(plane));
  for (std::size_t each = signal(plane); std::string& name : names)
    name = catalog_->channel_name(each++);
  if (std::ranges::count(names, names[0]) == std::ssize(names)) return names[0];
  return fmt::to_string(fmt::join(names, " | "));
}

void Planes::name_groups() {
  Labels labels(*this);
  const std::size_t column = labels.column(group_by_);
  groups_.resize(events_ ? count() : catalog_->signals().size());
  for (std::size_t plane = 0; plane < count(); ++plane) {
    std::string& group = groups_[events_ ? plane : signal(plane)];
    if (group.empty()) group = folder_name(labels.of(plane)[column]);
    if (!group.empty() && group.size() <= NAME_MAX) continue;
    refuse_data("{}: its label for `group_by` {} is {}", describe(plane), group_by_,
                group.empty() ? "empty" : "too long for a folder's name");
  }
}

std::vector<std::size_t> Planes::array_shape(std::size_t plane) const {
  const Shape own = shape(plane);
  std::vector<std::size_t> axes;
  if (catalog_->inputs().stack_channels) axes.push_back(channels(plane));
  if (chain_.has_transform()) axes.push_back(own.rows);
  axes.push_back(own.columns);
  if (own.channels > 1 && !is_complex()) axes.push_back(own.channels);
  return axes;
}

std::optional<std::size_t> Planes::first_of_another_shape() const {
  for (std::size_t plane = 1; plane < count() && (channels_.ragged() || !have_one_length());
       ++plane) {
    if (shape(plane) != shape(0) || channels(plane) != channels(0)) return plane;
  }
  return std::nullopt;
}

std::filesystem::path Planes::file_name(std::size_t plane) const {
  const auto [first, end] = signals_of(*catalog_, catalog_->signals()[signal(plane)].file);
  const bool is_whole_file = catalog_->inputs().stack_channels && channels(plane) == end - first;
  std::string name =
      is_whole_file ? catalog_->file_of(first).stem.string() : catalog_->name(signal(plane));
  if (!groups_.empty()) name = groups_[events_ ? plane : signal(plane)] + '/' + name;
  if (has_windows_) name += fmt::format("_at{}", start(plane));
  // The index can name only files whose names are text.
  return (is_migrated() ? name : with_percent_for_bytes(name)) + extension();
}

std::string Planes::describe(const Plan::Origin& from) const {
  std::string place = catalog_->describe(from.signal);
  if (has_windows_) place += fmt::format(", the window at {}", from.start);
  return place;
}

std::string Planes::describe(std::size_t plane) const { return describe(origin(plane)); }

std::string Planes::describe(const PlaneJob& job, std::size_t item) const {
  return describe(job.plan.origin(item));
}

PlaneJob Planes::job_for(std::span<const std::size_t> chosen) const {
  std::vector<std::size_t> items;
  std::vector<std::size_t> counts;
  std::vector<std::size_t> sizes;
  for (const std::size_t plane : chosen) {
    counts.push_back(channels(plane));
    sizes.insert(sizes.end(), counts.back(), shape(plane).size());
    for (std::size_t channel = 0; channel < counts.back(); ++channel)
      items.push_back(channels_.start(plane) + channel);
  }
  return {plan_.only(std::move(items)), Lengths(counts), Lengths(sizes)};
}

std::vector<Notice> Planes::notices(const PlaneJob& job,
                                    const std::vector<Warning>& warnings) const {
  std::vector<Notice> all;
  for (const auto& [message, item] : warnings) {
    const std::string subject = item ? describe(job, *item) : "";
    all.push_back({item ? fmt::format("{}: {}", subject, message) : message, subject});
  }
  return all;
}

std::string Planes::cause_of(const SignalError& error, const PlaneJob& job) const {
  return fmt::format(
      "{}: {}{}", describe(job, error.signal()), error.problem(),
      error.problem().ends_with("NaN") ? " or missing" + advice_on_nan(catalog_->inputs()) : "");
}

void Planes::refuse(const SignalError& error, const PlaneJob& job) const {
  refuse_data("{}{}", cause_of(error, job),
              catalog_->files().size() > 1 && !catalog_->inputs().skip_bad
                  ? "; `skip_bad` goes on without files that have bad samples"
                  : "");
}

}  // namespace planeflow::datasets
