#include "events/events.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include <planeflow/detail/file.hpp>

#include "events/event_table.hpp"
#include "readers/file_finder.hpp"
#include "readers/tables/fields.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

bool has_logs(const Catalog& catalog) {
  return std::ranges::any_of(catalog.files(),
                             [](auto& file) { return is_log_with_times(*file.reader); });
}

std::string digest_of_rows(const EventTable& table) {
  std::string digest = detail::digest(fmt::format("{}", table.label_names));
  for (const EventTable::Row& row : table.rows) {
    digest = detail::digest(
        fmt::format("{} {} {} {:?} {} {}", digest, row.start.amount, row.start.in_seconds, row.file,
                    row.channel ? fmt::to_string(*row.channel) : "", row.labels));
  }
  return fmt::format("{} ({})", counted(table.rows.size(), "event"), digest);
}

/// A table without a column "file" is about one input, unless another column names the files.
void require_one_file(const Catalog& catalog, const EventTable& table, const FileFinder& finder) {
  const std::string name = catalog.inputs().events;
  const fs::path extension = catalog.files()[0].path.extension();
  for (std::size_t label = 0; label < table.label_names.size(); ++label) {
    if (plain_name(table.label_names[label]).starts_with("label")) continue;
    std::set<std::string> texts;
    for (const EventTable::Row& row : table.rows) texts.insert(row.labels[label]);
    for (const std::string& text : texts) {
      const bool has_extension = !extension.empty() && text.ends_with(extension.native());
      if (!has_extension && (texts.size() == 1 || is_number(text) || finder.find(text).empty()))
        continue;
      refuse_data(
          "{}: the column {:?} holds {:?}, which is like an input's name; call the column "
          "\"file\" if it names the events' files, or else \"label\"",
          name, table.label_names[label], text.substr(0, 60));
    }
  }
  if (const std::size_t inputs = catalog.files().size() + catalog.skipped().size(); inputs > 1) {
    refuse_data("{} needs a column \"file\" that says which of the {} inputs each event is in",
                name, inputs);
  }
}

/// "10,11" may be samples, seconds or milliseconds. They are samples if all events then fit into
/// their files, and one would not as milliseconds.
void require_clear_unit(const Catalog& catalog, const Chain& chain,
                        const std::vector<std::vector<const TimedEvent*>>& by_file) {
  bool all_fit = true;
  bool is_no_time = false;
  for (std::size_t file = 0; file < by_file.size(); ++file) {
    const std::size_t signal = signals_of(catalog, file).first;
    const auto samples = static_cast<double>(catalog.length(signal));
    const double rate = catalog.sample_rate(signal).value_or(chain.sample_rate().value_or(0));
    for (const TimedEvent* event : by_file[file]) {
      const double end = event->start.amount + event->length.amount;
      all_fit = all_fit && end <= samples && !event->length.in_seconds;
      is_no_time = is_no_time || end / 1000 * rate > samples;
    }
  }
  if (all_fit && is_no_time) return;
  refuse_data(
      "{}: the events' starts and lengths may be samples or times; call the column of starts "
      "\"start_sample\" or \"start_s\"{}",
      catalog.inputs().events.string(),
      has_logs(catalog) ? "" : ", or give `time_unit=samples` or `time_unit=s`");
}

void require_channel(const Catalog& catalog, std::size_t file, const EventTable::Row& row,
                     const fs::path& table) {
  const Reader& reader = *catalog.files()[file].reader;
  const std::size_t last = reader.lengths.size() - 1;
  const bool by_channel = events_name_channels(reader);
  const std::size_t count = 1 + (by_channel ? reader.channel(last) : last);
  if (*row.channel < count) {
    // A blank channel moves the later ones to earlier signals.
    for (std::size_t signal = std::min(*row.channel, last) + 1; signal-- > 0;) {
      if (!by_channel || reader.channel(signal) == *row.channel) return;
    }
    refuse_data("{}:{}: channel {} of {} is blank", table.string(), row.line, *row.channel,
                catalog.files()[file].path.string());
  }
  refuse_data("{}:{}: there is no row or channel {} in {}, which has {}, counted from 0",
              table.string(), row.line, *row.channel, catalog.files()[file].path.string(), count);
}

/// With a log among the inputs, `time_unit` is about its time column.
std::string unit_of_events(const Catalog& catalog) {
  return has_logs(catalog) ? "" : catalog.inputs().time_unit;
}

Events place_rows(const Catalog& catalog, const Chain& chain, const Rates& rates,
                  const EventTable& table,
                  const std::vector<std::vector<const TimedEvent*>>& by_file) {
  if (table.is_unit_in_doubt) require_clear_unit(catalog, chain, by_file);
  WindowPlacer placer(catalog, chain, rates, table.label_names);
  for (std::size_t file = 0; file < by_file.size(); ++file)
    placer.add(file, by_file[file], {.refuses_outside = true});
  return placer.finish(digest_of_rows(table));
}

Events read_table_of_each(const Catalog& catalog, const Chain& chain, const Rates& rates) {
  const std::vector<fs::path> paths = files_of_events(catalog.inputs(), catalog.files());
  const FileFinder finder(catalog.files(), catalog.inputs().events);
  const std::string unit = unit_of_events(catalog);
  EventTable all;
  std::vector<std::size_t> files;
  for (std::size_t file = 0; file < paths.size(); ++file) {
    const fs::path& input = catalog.files()[file].path;
    if (!status_of(paths[file])) {
      refuse_data("{} has no file of events {}; add an empty one, or leave it out with `exclude`",
                  input.string(), paths[file].string());
    }
    EventTable own;
    try {
      own = read_event_table(paths[file], unit);
    } catch (const NoEvents&) {
      continue;
    }
    if (!files.empty() && own.label_names != all.label_names) {
      refuse_data("{} has the labels {}, but {} has {}", paths[files[0]].string(), all.label_names,
                  paths[file].string(), own.label_names);
    }
    all.label_names = own.label_names;
    all.is_unit_in_doubt = all.is_unit_in_doubt || own.is_unit_in_doubt;
    for (EventTable::Row& row : own.rows) {
      if (const auto named = finder.find(row.file); named.size() == 1 && named[0] != file) {
        refuse_data("{}:{}: the event is in {:?}, but this table is that of {}",
                    paths[file].string(), row.line, row.file, input.string());
      }
      if (row.channel) require_channel(catalog, file, row, paths[file]);
      row.file = catalog.files()[file].stem;
      all.rows.push_back(std::move(row));
      files.push_back(file);
    }
  }
  std::vector<std::vector<const TimedEvent*>> by_file(paths.size());
  for (std::size_t row = 0; row < files.size(); ++row)
    by_file[files[row]].push_back(&all.rows[row]);
  return place_rows(catalog, chain, rates, all, by_file);
}

Events read_table_of_all(const Catalog& catalog, const Chain& chain, const Rates& rates) {
  const std::string name = catalog.inputs().events;
  const EventTable table = read_event_table(name, unit_of_events(catalog));
  const FileFinder finder(catalog.files(), catalog.inputs().events);
  if (table.rows[0].file.empty()) require_one_file(catalog, table, finder);

  std::vector<std::vector<const TimedEvent*>> by_file(catalog.files().size());
  std::vector<const EventTable::Row*> elsewhere;
  for (const EventTable::Row& row : table.rows) {
    const std::span<const std::size_t> files = finder.find(row.file);
    if (files.size() > 1) {
      refuse_data("{}:{}: {:?} may be {} or {}; give more of its path", name, row.line, row.file,
                  catalog.files()[files[0]].path.string(), catalog.files()[files[1]].path.string());
    }
    if (files.empty() && !row.file.empty()) {
      elsewhere.push_back(&row);
      continue;
    }
    const std::size_t file = files.empty() ? 0 : files[0];
    if (row.channel) require_channel(catalog, file, row, name);
    by_file[file].push_back(&row);
  }
  std::string warning;
  if (!elsewhere.empty()) {
    warning =
        fmt::format("{}:{}: {:?} is not among the inputs; {} of such files left out", name,
                    elsewhere[0]->line, elsewhere[0]->file, counted(elsewhere.size(), "event"));
    if (elsewhere.size() == table.rows.size()) refuse_data("{}, and none is left", warning);
  }
  Events events = place_rows(catalog, chain, rates, table, by_file);
  events.warning += (events.warning.empty() || warning.empty() ? "" : "; ") + warning;
  return events;
}

}  // namespace

Events read_events(const Catalog& catalog, const Chain& chain, const Rates& rates) {
  const Inputs& inputs = catalog.inputs();
  if (!chain.has(Declaration::Effect::makes_windows))
    refuse_usage("`events` needs `Window`, which gives the length of each event's window");
  if (events_are_annotations(inputs)) return read_annotations(catalog, chain, rates);
  if (events_are_triggers(inputs)) return read_triggers(catalog, chain, rates);
  return (each_has_own_events(inputs) ? read_table_of_each : read_table_of_all)(catalog, chain,
                                                                                rates);
}

}  // namespace planeflow::datasets
