#include "events/events.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include <planeflow/detail/file.hpp>

#include "events/event_table.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// Finds an input by the end of its path, with or without the extension.
class FileFinder {
 public:
  explicit FileFinder(const Catalog& catalog) : catalog_(&catalog) {
    for (std::size_t index = 0; const InputFile& file : catalog.files()) {
      by_name_.emplace(file.path.filename(), index);
      if (file.path.has_extension()) by_name_.emplace(file.path.stem(), index);
      ++index;
    }
  }

  /// All inputs that `text` may mean.
  const std::vector<std::size_t>& find(std::string text) {
    std::ranges::replace(text, '\\', '/');
    const auto [entry, is_new] = found_.try_emplace(text);
    if (!is_new) return entry->second;
    const fs::path wanted = fs::path(text).lexically_normal();
    // A path that leads upwards does so from the table's folder.
    const std::string ending =
        wanted.is_absolute() || *wanted.begin() == ".."
            ? fs::absolute(catalog_->inputs().events.parent_path() / wanted).lexically_normal()
            : "/" / wanted;
    for (auto [each, end] = by_name_.equal_range(wanted.filename()); each != end; ++each) {
      fs::path path = fs::absolute(catalog_->files()[each->second].path).lexically_normal();
      if (path.native().ends_with(ending) || path.replace_extension().native().ends_with(ending))
        entry->second.push_back(each->second);
    }
    std::ranges::sort(entry->second);
    return entry->second;
  }

 private:
  const Catalog* catalog_;
  std::unordered_multimap<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::vector<std::size_t>> found_;
};

std::string digest_of_rows(const EventTable& table) {
  std::string digest = detail::digest(fmt::format("{}", table.label_names));
  for (const EventTable::Row& row : table.rows) {
    digest = detail::digest(fmt::format("{} {} {} {:?} {} {}", digest, row.start.amount,
                                        row.start.in_seconds, row.file,
                                        row.signal ? fmt::to_string(*row.signal) : "", row.labels));
  }
  return fmt::format("{} ({})", counted(table.rows.size(), "event"), digest);
}

/// The catalog's signals from the first to before the second that a row of this file is about.
std::pair<std::size_t, std::size_t> signals_of(const Catalog& catalog, std::size_t file,
                                               const EventTable::Row& row) {
  const auto own = std::ranges::equal_range(
      catalog.signals(), file, {}, [](Catalog::Entry entry) { return std::size_t{entry.file}; });
  const auto first = static_cast<std::size_t>(own.begin() - catalog.signals().begin());
  if (!row.signal) return {first, first + own.size()};
  const std::size_t count = catalog.files()[file].reader->lengths.size();
  if (*row.signal >= count) {
    refuse_data("{}:{}: there is no row or channel {} in {}, which has {}, counted from 0",
                catalog.inputs().events.string(), row.line, *row.signal,
                catalog.files()[file].path.string(), count);
  }
  // It is empty if --channels has left that one out.
  const auto one = std::ranges::equal_range(
      own, *row.signal, {}, [](Catalog::Entry entry) { return std::size_t{entry.row}; });
  const std::size_t begin = first + static_cast<std::size_t>(one.begin() - own.begin());
  return {begin, begin + one.size()};
}

}  // namespace

Events read_events(const Catalog& catalog) {
  if (events_are_annotations(catalog.inputs())) return read_annotations(catalog);
  const std::string name = catalog.inputs().events;
  const EventTable table = read_event_table(name);
  if (table.rows[0].file.empty() && catalog.files().size() + catalog.skipped().size() > 1) {
    refuse_data("{} needs a column \"file\" that says which of the {} inputs each event is in",
                name, catalog.files().size() + catalog.skipped().size());
  }
  FileFinder finder(catalog);
  const std::vector<std::size_t> only{0};
  std::vector<std::pair<std::size_t, const EventTable::Row*>> placed;
  std::vector<const EventTable::Row*> elsewhere;
  for (const EventTable::Row& row : table.rows) {
    const std::vector<std::size_t>& files = row.file.empty() ? only : finder.find(row.file);
    if (files.size() > 1) {
      refuse_data("{}:{}: {:?} may be {} or {}; give more of its path", name, row.line, row.file,
                  catalog.files()[files[0]].path.string(), catalog.files()[files[1]].path.string());
    }
    if (files.empty()) {
      elsewhere.push_back(&row);
      continue;
    }
    for (auto [signal, end] = signals_of(catalog, files[0], row); signal < end; ++signal)
      placed.emplace_back(signal, &row);
    if (placed.size() > most_signals)
      refuse_data("{} passes the limit of {} windows", name, most_signals);
  }

  Events events;
  events.label_names = table.label_names;
  events.digest = digest_of_rows(table);
  if (!elsewhere.empty()) {
    events.warning =
        fmt::format("{}:{}: {:?} is not among the inputs; {} of such files left out", name,
                    elsewhere[0]->line, elsewhere[0]->file, counted(elsewhere.size(), "event"));
    if (placed.empty()) refuse_data("{}, and none is left", events.warning);
  }
  std::ranges::stable_sort(placed, {}, [](const auto& each) { return each.first; });
  for (const auto& [signal, row] : placed) {
    events.windows.push_back({signal, row->start});
    events.labels.push_back(row->labels);
  }
  return events;
}

}  // namespace planeflow::datasets
