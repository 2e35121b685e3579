#include "planes.hpp"

#include <algorithm>
#include <climits>
#include <functional>
#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/spectrogram.hpp>

#include "labels.hpp"
#include "readers/derived.hpp"
#include "readers/sources.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

Chain for_samples_of(const Chain& chain, const Catalog& catalog) {
  require_real_or_complex(catalog, catalog.all_signals());
  const bool is_complex = catalog.is_complex(0);
  try {
    return chain.for_samples(is_complex ? dtype_of<std::complex<float>> : dtype_of<float>);
  } catch (const Error& error) {
    refuse_data("{}: {}", catalog.describe(0), error.what());
  }
}

std::optional<Events> checked_events(const Chain& chain, const Catalog& catalog) {
  if (catalog.inputs().events.empty()) {
    if (catalog.inputs().onsets_only) refuse_usage("`onsets_only` needs `events`");
    return std::nullopt;
  }
  const auto window = std::ranges::find(chain.links(), "window", &Link::name);
  if (window == chain.links().end())
    refuse_usage("`events` needs `Window`, which gives the length of each event's window");
  return read_events(catalog, chain);
}

/// Events count on the file's own clock, also where another rate stands for the measured one.
std::vector<Preparation::Event> on_own_clocks(std::vector<Preparation::Event> windows,
                                              const Catalog& catalog, const Rates& rates) {
  for (auto& [signal, start] : windows) {
    const std::optional<double> own = catalog.sample_rate(signal);
    if (start.in_seconds && own) start.amount *= *own / rates[signal].value_or(*own);
  }
  return windows;
}

Preparation prepare(const Chain& chain, const Catalog& catalog, const Rates& rates,
                    const Events* events) {
  const Chain suited = for_samples_of(chain, catalog);
  try {
    return {suited, catalog.lengths(), rates,
            events != nullptr ? std::optional(on_own_clocks(events->windows, catalog, rates))
                              : std::nullopt};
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

}  // namespace

Planes::Planes(Chain chain, std::shared_ptr<const Catalog> catalog, const Outputs& outputs,
               PlanOptions options)
    : chain_(std::move(chain)),
      catalog_(std::move(catalog)),
      are_images_(outputs.format == Outputs::Format::png),
      dtype_(are_images_ ? dtype_of<std::uint8_t> : outputs.dtype),
      group_by_(outputs.group_by),
      options_(std::move(options)),
      rates_(checked_rates()),
      events_(checked_events(chain_, *catalog_)),
      preparation_(prepare(chain_, *catalog_, rates_, events())),
      // A run checks its files once, before it gives the output its name.
      samples_(source_of(catalog_, catalog_->all_signals(),
                         {.takes_pcm = chain_.takes_pcm(), .checks_files = false})),
      count_by_file_(catalog_->files().size()),
      has_windows_(std::ranges::count(chain_.links(), "window", &Link::name) > 0 ||
                   count() > catalog_->signals().size()) {
  const DType dtype = dtype_;
  if (dtype != dtype_of<float> && dtype != dtype_of<Float16> && dtype != dtype_of<std::uint8_t>)
    refuse_usage("`dtype` is {}; allowed: float32, float16 or uint8", dtype.name());
  if (count() == 0)
    refuse_data(
        "no signal is long enough to give a plane; `Window.pad_last` fills a window with zeros");
  for (std::size_t plane = 0; plane < count(); ++plane) {
    ++count_by_file_[catalog_->signals()[signal(plane)].file];
    try {
      if (!shapes_.contains(length(plane)))
        shapes_[length(plane)] = preparation_.chain().shape(length(plane));
      total_bytes_ = detail::checked_sum(total_bytes_,
                                         detail::checked_product(shape(plane).size(), dtype.bytes));
    } catch (const Error& error) {
      refuse_data("{}: {}", describe(plane), error.what());
    }
  }
  if (!group_by_.empty()) name_groups();
}

Rates Planes::checked_rates() {
  // A chain without a transform throws here, where no signal gets the blame.
  static_cast<void>(chain_.name());
  const std::vector<std::size_t> all = catalog_->all_signals();
  Rates rates = rates_under(chain_, *catalog_, all);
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

std::vector<double> Planes::rows_of_job() const {
  const std::vector<Link>& links = chain_.links();
  const Values& values = std::ranges::find(links, chain_.name(), &Link::name)->values();
  const auto frequencies = values.find("frequencies");
  if (frequencies == values.end() || frequencies->second != Value() ||
      std::ranges::count(links, "resize", &Link::name) == 0)
    return {};
  return preparation_.chain().axes(preparation_.lengths().longest()).rows.positions;
}

double Planes::share_left_out() const {
  const std::vector<Link>& links = chain_.links();
  const auto window = std::ranges::find(links, "window", &Link::name);
  if (window == links.end() || events_) return 0;
  const auto prepared_up_to = [&](auto end) {
    // Any transform serves that takes every length.
    const Chain steps(std::vector<Link>(links.begin(), end));
    return Preparation(steps | Spectrogram{.n_fft = 2, .hop = 1}, catalog_->lengths(), rates_);
  };
  const Lengths whole = prepared_up_to(window).lengths();
  const Preparation windows = prepared_up_to(window + 1);
  std::size_t covered = 0;
  Preparation::Origin reached;
  for (std::size_t index = 0; index < windows.lengths().count(); ++index) {
    const auto [signal, start] = windows.origin(index);
    const std::size_t end = std::min(start + windows.lengths()[index], whole[signal]);
    covered +=
        end - std::min(end, std::max(start, signal == reached.recording ? reached.start : 0));
    reached = {signal, end};
  }
  return static_cast<double>(whole.total() - covered) / static_cast<double>(whole.total());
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
  for (const auto& [message, signal] : preparation_.warnings()) {
    const std::string subject = signal ? catalog_->describe(*signal) : "";
    all.push_back({signal ? fmt::format("{}: {}", subject, message) : message, subject});
  }
  return all;
}

std::optional<double> Planes::start_seconds(std::size_t plane) const {
  const auto [signal, start] = preparation_.origin(plane);
  const std::optional<double> taken = rates_[signal];
  if (!taken) return std::nullopt;
  // The start counts after resampling. A measured rate is the file's own clock.
  const double rate = preparation_.chain().sample_rate().value_or(*taken) *
                      (catalog_->sample_rate(signal).value_or(*taken) / *taken);
  return catalog_->metadata(signal).start_seconds + static_cast<double>(start) / rate;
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
  if (own.channels > 1) return {own.rows, own.columns, own.channels};
  return {own.rows, own.columns};
}

std::optional<std::size_t> Planes::first_of_another_shape() const {
  for (std::size_t plane = 1; plane < count() && shapes_.size() > 1; ++plane) {
    if (shape(plane) != shape(0)) return plane;
  }
  return std::nullopt;
}

std::filesystem::path Planes::file_name(std::size_t plane) const {
  std::string name = catalog_->name(signal(plane));
  if (!groups_.empty()) name = groups_[events_ ? plane : signal(plane)] + '/' + name;
  if (has_windows_) name += fmt::format("_at{}", preparation_.origin(plane).start);
  // The index can name only files whose names are text.
  return (is_migrated() ? name : with_percent_for_bytes(name)) + extension();
}

std::string Planes::describe(std::size_t plane) const {
  std::string place = catalog_->describe(signal(plane));
  if (has_windows_) place += fmt::format(", the window at {}", preparation_.origin(plane).start);
  return place;
}

std::shared_ptr<Source> Planes::source(const std::vector<std::size_t>& chosen) const {
  return preparation_.source(samples_, chosen);
}

Lengths Planes::sizes(std::span<const std::size_t> chosen) const {
  std::vector<std::size_t> elements(chosen.size());
  std::ranges::transform(chosen, elements.begin(),
                         [this](std::size_t plane) { return shape(plane).size(); });
  return Lengths(elements);
}

std::string Planes::cause_of(const SignalError& error, std::span<const std::size_t> chosen) const {
  return fmt::format(
      "{}: {}{}", describe(chosen[error.signal()]), error.problem(),
      error.problem().ends_with("NaN") ? " or missing" + advice_on_nan(catalog_->inputs()) : "");
}

void Planes::refuse(const SignalError& error, std::span<const std::size_t> chosen) const {
  refuse_data("{}{}", cause_of(error, chosen),
              catalog_->files().size() > 1 && !catalog_->inputs().skip_bad
                  ? "; `skip_bad` goes on without files that have bad samples"
                  : "");
}

}  // namespace planeflow::datasets
