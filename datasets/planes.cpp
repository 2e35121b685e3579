#include "planes.hpp"

#include <algorithm>
#include <climits>
#include <functional>
#include <utility>
#include <variant>

#include <planeflow/detail/checked.hpp>

#include "labels.hpp"
#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// A real signal does not give the plane that it would with an imaginary part of 0, so the two
/// kinds do not share a run.
Chain for_samples_of(const Chain& chain, const Catalog& catalog) {
  const bool is_complex = catalog.is_complex(0);
  for (std::size_t signal = 1; signal < catalog.signals().size(); ++signal) {
    if (catalog.is_complex(signal) == is_complex) continue;
    refuse_data(
        "{} holds complex samples, but {} real ones; --include or --variable picks one kind",
        catalog.describe(is_complex ? 0 : signal), catalog.describe(is_complex ? signal : 0));
  }
  try {
    return chain.for_samples(is_complex ? dtype_of<std::complex<float>> : dtype_of<float>);
  } catch (const Error& error) {
    refuse_data("{}: {}", catalog.describe(0), error.what());
  }
}

/// Each signal's rate, or nothing if no file states one. Throws if they do not suit the chain.
std::vector<std::optional<double>> checked_rates(const Chain& chain, const Catalog& catalog) {
  const std::optional<double> given = chain.sample_rate();
  const bool needs_rate = chain.needs_sample_rate();
  std::vector<std::optional<double>> rates;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
    const std::optional<double> rate = catalog.sample_rate(signal);
    const std::string& file = catalog.file_of(signal).path.native();
    if (!rate && needs_rate) refuse_usage("{}", lacks_rate(file));
    if (!rate) continue;
    if (given && rate != given)
      refuse_data(
          "--sample-rate is {}, but {} has {} Hz; a recipe's sample_rate counts as that flag",
          *given, file, *rate);
    rates.resize(catalog.signals().size());
    rates[signal] = rate;
  }
  return rates;
}

std::optional<Events> checked_events(const Chain& chain, const Catalog& catalog) {
  if (catalog.inputs().events.empty()) return std::nullopt;
  const auto window = std::ranges::find(chain.links(), "window", &Link::name);
  if (window == chain.links().end())
    refuse_usage("--events needs --window, which gives the length of each event's window");
  if (!std::holds_alternative<std::monostate>(window->values().at("step")))
    refuse_usage("--events and --step both say where the windows start; give one of them");
  Events events = read_events(catalog);
  for (const auto& [signal, start] : events.windows) {
    if (!start.in_seconds || chain.sample_rate() || catalog.sample_rate(signal)) continue;
    refuse_usage(
        "the events are in seconds, and {} carries no sample rate; give it with --sample-rate",
        catalog.file_of(signal).path.string());
  }
  return events;
}

Preparation prepare(const Chain& chain, const Catalog& catalog, const Events* events) {
  // A chain without a transform throws here, where no signal gets the blame.
  static_cast<void>(chain.name());
  const std::vector<std::optional<double>> rates = checked_rates(chain, catalog);
  const Chain suited = for_samples_of(chain, catalog);
  try {
    return {suited, catalog.lengths(), rates,
            events != nullptr ? std::optional(events->windows) : std::nullopt};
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

Planes::Planes(Chain chain, std::shared_ptr<const Catalog> catalog, const Outputs& outputs)
    : chain_(std::move(chain)),
      catalog_(std::move(catalog)),
      are_images_(outputs.format == Outputs::Format::png),
      dtype_(are_images_ ? dtype_of<std::uint8_t> : outputs.dtype),
      group_by_(outputs.group_by),
      events_(checked_events(chain_, *catalog_)),
      preparation_(prepare(chain_, *catalog_, events())),
      count_by_file_(catalog_->files().size()),
      has_windows_(std::ranges::count(chain_.links(), "window", &Link::name) > 0 ||
                   count() > catalog_->signals().size()) {
  const DType dtype = dtype_;
  if (dtype != dtype_of<float> && dtype != dtype_of<Float16> && dtype != dtype_of<std::uint8_t>)
    refuse_usage("--dtype is {}; allowed: float32, float16 or uint8", dtype.name());
  if (count() == 0) refuse_data("no signal is long enough to give a plane");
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

void Planes::name_groups() {
  Labels labels(*this);
  const std::size_t column = labels.column(group_by_);
  groups_.resize(events_ ? count() : catalog_->signals().size());
  for (std::size_t plane = 0; plane < count(); ++plane) {
    std::string& group = groups_[events_ ? plane : signal(plane)];
    if (group.empty()) group = folder_name(labels.of(plane)[column]);
    if (!group.empty() && group.size() <= NAME_MAX) continue;
    refuse_data("{}: its label for --group-by {} is {}", describe(plane), group_by_,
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
  return name + extension();
}

std::string Planes::describe(std::size_t plane) const {
  std::string place = catalog_->describe(signal(plane));
  if (has_windows_) place += fmt::format(", the window at {}", preparation_.origin(plane).start);
  return place;
}

std::shared_ptr<Source> Planes::source(const std::vector<std::size_t>& chosen) const {
  return preparation_.source(exact_source_of(catalog_), chosen);
}

Lengths Planes::sizes(std::span<const std::size_t> chosen) const {
  std::vector<std::size_t> elements(chosen.size());
  std::ranges::transform(chosen, elements.begin(),
                         [this](std::size_t plane) { return shape(plane).size(); });
  return Lengths(elements);
}

void Planes::refuse(const SignalError& error, std::span<const std::size_t> chosen) const {
  const Inputs& inputs = catalog_->inputs();
  refuse_data("{}: {}{}{}", describe(chosen[error.signal()]), error.problem(),
              error.problem().ends_with("NaN") ? " or missing" + advice_on_nan(inputs) : "",
              catalog_->files().size() > 1 && !inputs.skip_bad
                  ? "; --skip-bad goes on without files that have bad samples"
                  : "");
}

}  // namespace planeflow::datasets
