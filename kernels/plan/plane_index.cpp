#include "plan/plane_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

using Effect = Declaration::Effect;

/// Gives an `Error` of `work` the number of the signal that it is about.
template <class Work>
void for_signal(std::size_t signal, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    throw SignalError(error.kind(), signal, error.what());
  }
}

SignalLayout lay_out(const SignalProgram& program, std::size_t length) {
  require_samples(length);
  const BuiltChain& built = *program.chain;
  SignalLayout layout{&program};
  for (const Segment& segment : program.segments) {
    auto& own = layout.segments.emplace_back(SignalLayout::OfSegment{length});
    for (const std::size_t link : segment.cuts) {
      const SignalCut::Parts parts =
          own.cuts.emplace_back(built.signal_links[link].cut()->parts(length));
      require_samples(parts.length);
      layout.count = checked_product(layout.count, parts.count);
      layout.is_uncut = layout.is_uncut && parts.count == 1 && parts.length == length;
      layout.is_padded =
          layout.is_padded ||
          (parts.count > 0 && (parts.count - 1) * parts.step + parts.length > length);
      length = parts.length;
    }
    for (const auto& step : segment.steps) length = length_after(*step, length, built.is_complex);
  }
  layout.length = length + 2 * built.context;
  return layout;
}

/// The default rows of a wavelet transform depend on the signal's length, and a resize would hide
/// that. So such a chain gets the rows of the longest signal for all.
Chain with_one_set_of_rows(const Chain& chain, const Lengths& lengths) {
  if (!lengths.ragged() || !chain.has(Effect::resizes)) return chain;
  const Values rows = BuiltChain::of(chain).transform->rows_as_parameters(lengths.longest());
  if (rows.empty()) return chain;
  std::vector<Link> links = chain.links();
  for (Link& link : links) {
    if (link.declaration().kind == Declaration::Kind::transform) link = link.with_values(rows);
  }
  return Chain(std::move(links), chain.sample_rate(), chain.is_complex());
}

}  // namespace

PlaneIndex::PlaneIndex(const Chain& chain, Lengths signals, const PlanOptions& options,
                       bool loads_parts)
    : chain_(chain), signals_(std::move(signals)), stacks_channels_(options.stack_channels) {
  static_cast<void>(chain.name());
  if (options.crop && options.events) refuse_parameter("`crop` does not go with `events`");
  lay_out_signals(options, loads_parts);
  const BuiltChain& built = BuiltChain::of(chain_);
  group_channels(options.channels, options.sample_rates);
  if (options.events) {
    place_events(*options.events);
  } else if (built.time_offset != 0) {
    refuse_parameter("`Window.offset` needs `events`, from which it counts");
  }
  if (!options.window_lengths.empty()) size_windows(options.window_lengths);
  number_planes();
  find_plane_chain();
  find_shapes();
  for (const auto& [key, layout] : layouts_) {
    const bool is_uncut = layout.is_uncut && !windows_ && built.context == 0;
    is_direct_ = is_direct_ && is_uncut && !computes_ && !options.crop;
    needs_gather_ = needs_gather_ || layout.is_padded || (!is_uncut && !built.windows.empty());
  }
}

void PlaneIndex::lay_out_signals(const PlanOptions& options, bool loads_parts) {
  const std::vector<Rate>& rates = options.sample_rates;
  if (!rates.empty() && rates.size() != signals_.count()) {
    refuse_parameter(
        fmt::format("there are {} signals, but {} sample rates", signals_.count(), rates.size()));
  }
  const auto rate_of = [&, own = chain_.sample_rate()](std::size_t signal) {
    return !rates.empty() && rates[signal] ? rates[signal] : own;
  };
  const bool are_alike =
      !signals_.ragged() && std::ranges::adjacent_find(rates, std::not_equal_to()) == rates.end();
  const std::size_t distinct = std::min(signals_.count(), are_alike ? 1 : signals_.count());
  for (std::size_t signal = 0; signal < distinct; ++signal) {
    const Rate rate = rate_of(signal);
    if (of_rate_.contains(rate)) continue;
    for_signal(signal, [&] {
      const Chain own = rate == chain_.sample_rate() ? chain_ : chain_.with_sample_rate(*rate);
      computes_ = computes_samples(BuiltChain::of(own)) || computes_;
      of_rate_.emplace(rate, OfRate{own});
    });
  }
  for (auto& [rate, own] : of_rate_) own.program.emplace(BuiltChain::of(own.chain), computes_);
  const auto lay_out_all = [&] {
    layouts_.clear();
    layout_of_.clear();
    for (std::size_t signal = 0; signal < distinct; ++signal) {
      std::size_t length = signals_[signal];
      if (options.crop) {
        for_signal(signal, [&] {
          length = std::min(length, Incoming{rate_of(signal)}.samples(*options.crop, "crop"));
        });
      }
      const auto [entry, is_new] = layouts_.try_emplace({rate_of(signal), length});
      layout_of_.push_back(&entry->second);
      if (!is_new) continue;
      for_signal(signal, [&, &layout = entry->second] {
        layout = lay_out(*of_rate_.at(rate_of(signal)).program, length);
      });
    }
  };
  lay_out_all();
  if (loads_parts) {
    const bool is_padded = std::ranges::any_of(layouts_, [&](const auto& entry) {
      const auto& [rate, length] = entry.first;
      const Chain& chain = of_rate_.at(rate).chain;
      return entry.second.is_padded || (options.events && chain.has(Effect::makes_windows) &&
                                        chain.window_input(length).window.pads);
    });
    for (auto& [rate, own] : of_rate_) {
      own.program->load_last_parts(is_padded);
      computes_ = own.program->computes();
    }
    lay_out_all();
  }
  if (!of_rate_.empty()) chain_ = of_rate_.begin()->second.chain;
}

void PlaneIndex::group_channels(const std::vector<std::size_t>& channels,
                                const std::vector<Rate>& rates) {
  const bool mixes = !of_rate_.empty() && of_rate_.begin()->second.program->mixes_channels;
  if (!mixes && !stacks_channels_) return;
  const Lengths& recordings =
      recordings_.emplace(channels.empty() ? Lengths(1, signals_.count()) : Lengths(channels));
  if (recordings.total() != signals_.count()) {
    refuse_parameter(fmt::format("the recordings have {} channels, but there are {} signals",
                                 recordings.total(), signals_.count()));
  }
  for (std::size_t signal = 0; signal < signals_.count(); ++signal) {
    const Interval own = channels_of(signal);
    if (mixes && own.count == 1) {
      throw SignalError(
          Error::Kind::invalid_data, signal,
          "it is the only channel of its recording, so `Reference` would leave zeros");
    }
    if (&layout(signal) == &layout(own.first) && signals_[signal] == signals_[own.first]) continue;
    const bool rates_differ = !rates.empty() && rates[signal] != rates[own.first];
    throw SignalError(
        Error::Kind::invalid_data, signal,
        fmt::format("{} needs channels of one rate and length, but it has {} and the first of its "
                    "recording has {}; pick some with `channels`",
                    mixes ? "`Reference`" : "`stack_channels`",
                    rates_differ ? fmt::format("{} Hz", rates[signal].value_or(0))
                                 : fmt::format("{} samples", signals_[signal]),
                    rates_differ ? rates[own.first].value_or(0)
                                 : static_cast<double>(signals_[own.first])));
  }
}

Interval PlaneIndex::channels_of(std::size_t signal) const {
  if (!recordings_) return {signal, 1};
  const std::size_t recording = recordings_->item_at(signal);
  return {recordings_->start(recording), (*recordings_)[recording]};
}

void PlaneIndex::place_events(const std::vector<Event>& events) {
  if (BuiltChain::of(chain_).windows.size() != 1) {
    refuse_parameter("events need a chain with one window, which gives their length");
  }
  windows_.emplace().reserve(events.size());
  const SignalLayout* known = nullptr;
  WindowInput input;
  for (const auto& [signal, at] : events) {
    if (signal >= signals_.count()) {
      refuse_parameter(
          fmt::format("an event is in signal {}, and there are {}", signal, signals_.count()));
    }
    const BuiltChain& built = *layout(signal).program->chain;
    if (std::exchange(known, &layout(signal)) != &layout(signal))
      input = of_rate_.at(built.sample_rate).chain.window_input(signals_[signal]);
    const auto refuse = [&, signal = signal, at = at](const std::string& problem) {
      throw SignalError(
          Error::Kind::invalid_argument, signal,
          fmt::format("the window at {}{} {}", at.amount, at.in_seconds ? "s" : "", problem));
    };
    if (at.in_seconds && !input.sample_rate) refuse("needs a sample_rate");
    const double factor =
        input.sample_rate.value_or(1) / (at.in_seconds ? 1 : built.sample_rate.value_or(1));
    const double start = std::round(at.amount * factor) + static_cast<double>(input.window.offset);
    const auto length = static_cast<double>(input.length);
    if (!(start >= 0 && start < length))
      refuse(fmt::format("starts outside its {} samples", input.length));
    if (!input.window.pads && start + std::round(input.window.length) > length) {
      refuse(fmt::format("reaches past its {} samples; `Window.pad_last` fills it with zeros",
                         input.length));
    }
    windows_->push_back({signal, static_cast<std::size_t>(start)});
  }
}

void PlaneIndex::size_windows(const std::vector<std::size_t>& lengths) {
  const BuiltChain& built = BuiltChain::of(chain_);
  if (!windows_ || windows_->size() != lengths.size() || built.standardize ||
      built.windows[0] + 1 != built.signal_links.size() ||
      !built.signal_links.back().cut()->window().value_or(WindowSettings()).pads) {
    refuse_parameter(
        "window_lengths needs as many events, and a last step on the signal that is a window with "
        "pad_last");
  }
  for (std::size_t window = 0; window < lengths.size(); ++window) {
    require_samples(lengths[window]);
    const SignalLayout& usual = layout((*windows_)[window].signal);
    SignalLayout& own = window_layouts_.try_emplace({&usual, lengths[window]}, usual).first->second;
    own.segments.back().cuts.back().length = lengths[window];
    own.length = lengths[window] + 2 * built.context;
    layout_of_window_.push_back(&own);
  }
}

void PlaneIndex::number_planes() {
  std::vector<std::size_t> counts;
  if (windows_) {
    for (const Plan::Origin& window : *windows_)
      counts.push_back(stacks_channels_ ? channels_of(window.signal).count : 1);
  } else if (stacks_channels_) {
    for (std::size_t recording = 0; recording < recordings_->count(); ++recording) {
      const std::size_t channels = (*recordings_)[recording];
      counts.push_back(channels > 0
                           ? checked_product(channels, layout(recordings_->start(recording)).count)
                           : 0);
    }
  } else {
    for (const SignalLayout* each : layout_of_) counts.push_back(each->count);
  }
  const bool is_one_for_all = !windows_ && !stacks_channels_ && counts.size() == 1;
  planes_of_ = is_one_for_all ? Lengths(signals_.count(), counts[0]) : Lengths(counts);

  const std::size_t count = planes_of_.total();
  const auto is_usual = [&](const auto& entry) { return entry.second.length == layout(0).length; };
  if (count > 0 && window_layouts_.empty() && std::ranges::all_of(layouts_, is_usual)) {
    lengths_ = Lengths(count, layout(0).length);
    return;
  }
  std::vector<std::size_t> each(count);
  for (std::size_t plane = 0; plane < count; ++plane) each[plane] = source(plane).layout->length;
  lengths_ = Lengths(each);
}

void PlaneIndex::find_plane_chain() {
  std::set<Rate> rates;
  for (const auto& [rate, own] : of_rate_) rates.insert(BuiltChain::of(own.chain).prepared_rate);
  Chain rest = BuiltChain::after_signal_links(chain_);
  if (rates.size() > 1) {
    rates.erase(std::nullopt);
    const std::string differ = fmt::format(
        "the inputs have sample rates from {} to {} Hz, so their planes' rows and "
        "columns mean different things; `Resample` gives them one rate",
        **rates.begin(), **rates.rbegin());
    std::vector<Link> links;
    for (const Link& link : rest.links()) links.emplace_back(link.declaration(), link.values());
    rest = Chain(std::move(links), std::nullopt, rest.is_complex());
    const BuiltChain& built = BuiltChain::of(chain_);
    if (rest.needs_sample_rate() || built.context > 0 || built.time_offset != 0)
      throw Error(Error::Kind::invalid_data, differ);
    if (rates.size() > 1 && rest.has_transform()) mixed_rates_ = differ;
  }
  plane_chain_ = with_one_set_of_rows(rest, lengths_);
}

void PlaneIndex::find_shapes() {
  const BuiltChain& built = BuiltChain::of(*plane_chain_);
  for (std::size_t signal = 0; signal < layout_of_.size(); ++signal) {
    const SignalLayout& own = *layout_of_[signal];
    if ((own.count == 0 && !windows_) || shapes_.contains(own.length)) continue;
    for_signal(signal, [&] { shapes_.emplace(own.length, built.shapes(own.length).back()); });
  }
  for (const auto& [key, own] : window_layouts_) {
    if (!shapes_.contains(own.length)) shapes_.emplace(own.length, built.shapes(own.length).back());
  }
}

PlaneSource PlaneIndex::source(std::size_t plane, std::size_t crop_start) const {
  const std::size_t owner = planes_of_.item_at(plane);
  const std::size_t within = plane - planes_of_.start(owner);
  std::size_t signal = owner;
  std::size_t part = within;
  if (windows_) {
    signal = (*windows_)[owner].signal;
    if (stacks_channels_) signal = channels_of(signal).first + within;
    part = (*windows_)[owner].start;
  } else if (stacks_channels_) {
    signal = recordings_->start(owner) + within % (*recordings_)[owner];
    part = within / (*recordings_)[owner];
  }
  const SignalLayout& own = layout_of_window_.empty() ? layout(signal) : *layout_of_window_[owner];
  const bool is_together = own.program->mixes_channels || own.count > 1 || windows_;
  return {&own, signal, is_together ? channels_of(signal) : Interval{signal, 1}, part, crop_start};
}

void PlaneIndex::find_views(const PlaneSource& source, std::vector<View>& views) const {
  const SignalLayout& layout = *source.layout;
  const BuiltChain& built = *layout.program->chain;
  // The last cut's number changes fastest. With events, all cuts but the window give one part.
  std::size_t later = layout.count;
  views.clear();
  for (std::size_t i = 0; i < layout.segments.size(); ++i) {
    const Interval all{i == 0 ? source.crop_start : 0, layout.segments[i].length};
    View& view = views.emplace_back(View{all.first, all.count, all, all});
    for (std::size_t cut = 0; cut < layout.segments[i].cuts.size(); ++cut) {
      const SignalCut::Parts& parts = layout.segments[i].cuts[cut];
      const std::size_t link = layout.program->segments[i].cuts[cut];
      std::size_t start = 0;
      if (!windows_) {
        later /= parts.count;
        start = source.part / later % parts.count * parts.step;
      } else if (link == built.windows[0]) {
        start = source.part;
      }
      const bool is_last = link + 1 == built.signal_links.size();
      view = view.part(start, parts.length, is_last ? built.context : 0, built.context_edge);
    }
  }
}

std::optional<std::size_t> PlaneIndex::samples_before_padding(std::size_t plane,
                                                              std::vector<View>& views) const {
  const PlaneSource own = source(plane);
  if (!own.layout->is_padded && !windows_) return std::nullopt;
  find_views(own, views);
  const SignalProgram& program = *own.layout->program;
  std::size_t count = own.layout->segments[0].length;
  for (std::size_t i = 0; i < views.size(); ++i) {
    count = overlap(views[i].own, {0, count}).count;
    for (std::size_t length = views[i].length; const auto& step : program.segments[i].steps) {
      // A step that keeps the length may refuse a signal as short as this.
      const std::size_t before = std::exchange(length, step->shape({1, length}).columns);
      if (length != before) count = step->shape({1, count}).columns;
    }
  }
  return count < views.back().length ? std::optional(count) : std::nullopt;
}

Plan::Origin PlaneIndex::origin(std::size_t plane, std::size_t crop_start) const {
  const PlaneSource own = source(plane);
  if (own.layout->is_uncut && !windows_ && crop_start == 0) return {own.signal, 0};
  std::vector<View> views;
  find_views(own, views);
  const BuiltChain& built = *own.layout->program->chain;
  double start = static_cast<double>(crop_start) *
                 (built.sample_rate ? built.prepared_rate.value_or(1) / *built.sample_rate : 1);
  for (std::size_t i = 0; i < views.size(); ++i)
    start += static_cast<double>(views[i].start) * own.layout->program->segments[i].rate_factor;
  return {own.signal, static_cast<std::size_t>(std::llround(start))};
}

std::vector<Warning> PlaneIndex::warnings() const {
  std::vector<Warning> all;
  if (mixed_rates_) all.push_back({*mixed_rates_});
  std::map<const SignalLayout*, std::vector<std::string>> of_layout;
  std::set<std::pair<const BuiltChain*, std::size_t>> asked;
  std::set<std::string> given;
  for (std::size_t signal = 0; signal < signals_.count(); ++signal) {
    const SignalLayout& own = layout(signal);
    const BuiltChain& built = *own.program->chain;
    const auto [texts, is_new] = of_layout.try_emplace(&own);
    if (is_new) {
      // A signal that is too short for an event's window has been refused.
      const std::size_t end =
          windows_ && own.count == 0 ? built.windows[0] : built.signal_links.size();
      static_cast<void>(built.parts_after(end, own.segments[0].length, &texts->second));
    }
    for (const std::string& text : texts->second) all.push_back({text, signal});
    if (own.count > 0 && asked.emplace(&built, own.length).second) {
      for (const std::string& text : built.transform->warnings(own.length)) {
        if (given.insert(text).second) all.push_back({text});
      }
    }
    if (layout_of_.size() == 1 && texts->second.empty()) break;
  }
  return all;
}

void require_plane(std::size_t plane, std::size_t count) {
  if (plane >= count)
    refuse_parameter(fmt::format("plane {} is chosen, and there are {}", plane, count));
}

Lengths chosen_lengths(const Lengths& all, std::span<const std::size_t> chosen) {
  std::vector<std::size_t> each;
  for (const std::size_t plane : chosen) {
    require_plane(plane, all.count());
    each.push_back(all[plane]);
  }
  return Lengths(each);
}

void require_lengths(const Lengths& given, const Lengths& planned) {
  const bool are_shared = given.starts().data() == planned.starts().data();
  if (given.count() != planned.count() || given.total() != planned.total() ||
      !(are_shared || std::ranges::equal(given.starts(), planned.starts()))) {
    refuse_parameter("the signals' lengths are not those that the plan was made for");
  }
}

}  // namespace planeflow::detail
