#include <utility>

#include <planeflow/datasets.hpp>

#include "events/events.hpp"
#include "labels.hpp"
#include "notices.hpp"
#include "readers/rules.hpp"
#include "readers/sources.hpp"
#include "refuse.hpp"
#include "timeline/stretch_source.hpp"

namespace planeflow::datasets {
namespace {

void require_signal(std::size_t signal, std::size_t count) {
  if (signal >= count) refuse_usage("there is no signal {} among {}", signal, count);
}

std::shared_ptr<Source> samples_of(const std::shared_ptr<const Catalog>& catalog,
                                   std::vector<std::size_t> chosen, const SourceOptions& options) {
  const std::shared_ptr<const Timeline>& timeline = catalog->timeline();
  if (!timeline) return source_of(catalog, std::move(chosen), options);
  if (timeline->stretches().size() != 1) {
    refuse_data("the timeline is no unbroken signal, since it has {}",
                timeline->rate() ? "a gap of " + timeline->describe_gap(1) : "no sample rate");
  }
  const std::shared_ptr<const Catalog>& files = timeline->files();
  return stretch_source(timeline, source_of(files, files->all_signals(), options), {0},
                        std::move(chosen));
}

}  // namespace

Signals::Signals(const Inputs& inputs, const Config& config)
    : catalog_(std::make_shared<const Catalog>(inputs, config)) {}

std::size_t Signals::size() const { return catalog_->signals().size(); }

SignalInfo Signals::operator[](std::size_t signal) const {
  require_signal(signal, size());
  return {catalog_->file_of(signal).path, catalog_->signals()[signal].row,
          catalog_->name(signal),         catalog_->length(signal),
          catalog_->sample_rate(signal),  catalog_->channel_name(signal),
          catalog_->is_complex(signal),   catalog_->metadata(signal)};
}

std::size_t Signals::length(std::size_t signal) const {
  require_signal(signal, size());
  return catalog_->length(signal);
}

std::optional<double> Signals::sample_rate(std::size_t signal) const {
  require_signal(signal, size());
  return catalog_->sample_rate(signal);
}

bool Signals::is_pcm(std::size_t signal) const {
  return !unscaled_integers(signal) && catalog_->file_of(signal).reader->is_pcm;
}

std::optional<DType> Signals::unscaled_integers(std::size_t signal) const {
  require_signal(signal, size());
  return catalog_->file_of(signal).reader->unscaled_integers(catalog_->signals()[signal].row);
}

std::vector<std::vector<std::string>> Signals::labels() const {
  std::vector<std::vector<std::string>> all;
  SignalLabels labels(*catalog_);
  for (std::size_t signal = 0; signal < size(); ++signal) all.push_back(labels.of(signal));
  return all;
}

std::vector<std::string> Signals::label_names() const { return names_of_labels(*catalog_); }

std::vector<std::size_t> Signals::channels() const { return catalog_->channels(); }

Epochs Signals::epochs(const Chain& chain) const {
  if (catalog_->inputs().events.empty()) refuse_usage("these signals were opened without `events`");
  const std::vector<std::size_t> all = catalog_->all_signals();
  const Rates rates =
      agreed_rates(rates_under(chain, *catalog_, all), chain, *catalog_, all, false);
  Events events = read_events(*catalog_, chain, rates);
  return std::move(static_cast<Epochs&>(events));
}

std::vector<std::filesystem::path> Signals::passed_over() const {
  return catalog_->passed_over_paths();
}

const std::vector<LeftOut>& Signals::skipped() const { return catalog_->skipped(); }

std::vector<std::string> Signals::warnings() const { return grouped(catalog_->all_warnings()); }

std::shared_ptr<Source> Signals::source() const {
  return samples_of(catalog_, catalog_->all_signals(), {.keeps_type = false});
}

std::vector<std::optional<double>> Signals::sample_rates(
    const Chain& chain, std::span<const std::size_t> chosen) const {
  for (const std::size_t signal : chosen) require_signal(signal, size());
  Rates rates = agreed_rates(rates_under(chain, *catalog_, chosen), chain, *catalog_, chosen, true);
  require_one_unit_to_mix(chain, *catalog_, chosen);
  require_one_unit(chain, *catalog_, chosen);
  return rates;
}

std::shared_ptr<Source> Signals::source(const Chain& chain, std::vector<std::size_t> chosen) const {
  for (const std::size_t signal : chosen) require_signal(signal, size());
  require_real_or_complex(*catalog_, chosen);
  require_one_full_scale(chain, *catalog_, chosen);
  return samples_of(catalog_, std::move(chosen), {.takes_pcm = chain.takes_pcm()});
}

}  // namespace planeflow::datasets
