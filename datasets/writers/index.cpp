#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include <planeflow/detail/escape.hpp>

#include "labels.hpp"
#include "metadata_fields.hpp"
#include "writers/extras.hpp"

namespace planeflow::datasets {
namespace {

bool is_number(std::string_view text) {
  if (text.starts_with('+') && text.find_first_of("0123456789.") == 1) text.remove_prefix(1);
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end() &&
         text.find_first_of("nN") == std::string_view::npos;
}

/// A spreadsheet would run text that starts like a formula, unless `guard` comes first. Text that
/// starts with an apostrophe is guarded too, so that a reader can always take the first one away.
std::string cell(std::string_view bytes, std::string_view guard = "'") {
  std::string text = detail::escaped(bytes);
  if (text.find_first_of("=+-@\t\r'") == 0 && !is_number(text)) text.insert(0, guard);
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

/// With this guard it still opens.
std::string path_cell(const std::filesystem::path& path) { return cell(path.native(), "./"); }

std::string number_cell(std::optional<double> number) {
  return number ? fmt::to_string(*number) : "";
}

/// The columns after the labels. Each is there only if some input has something for it.
class StatedColumns {
 public:
  explicit StatedColumns(const Planes& planes)
      : planes_(&planes), fields_(stated_fields(planes.catalog())) {
    const Catalog& catalog = planes.catalog();
    for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
      has_channels_ = has_channels_ || !catalog.channel_name(signal).empty();
      has_rates_ = has_rates_ || catalog.sample_rate(signal);
      has_seconds_ =
          has_seconds_ || (planes.sample_rate(signal) &&
                           (planes.has_windows() || catalog.metadata(signal).start_seconds != 0));
    }
  }

  /// Labels keep their names, so a column gives way to one.
  void add_names(std::vector<std::string>& names) const {
    const auto add = [&](std::string name) {
      while (std::ranges::count(names, name) > 0) name.insert(0, "signal_");
      names.push_back(std::move(name));
    };
    if (has_channels_) add("channel");
    if (has_rates_) add("sample_rate");
    if (has_seconds_) add("start_seconds");
    for (const std::size_t field : fields_) add(fields_of({}).at(field).name);
  }

  /// Each cell with a comma before it.
  void add_cells(std::string& text, std::size_t plane) const {
    const Catalog& catalog = planes_->catalog();
    const std::size_t signal = planes_->signal(plane);
    if (has_channels_) text += ',' + cell(planes_->channel_names(plane));
    if (has_rates_)
      text += ',' + number_cell(catalog.sample_rate(signal) ? planes_->sample_rate(signal)
                                                            : std::nullopt);
    if (has_seconds_) text += ',' + number_cell(planes_->start_seconds(plane));
    if (fields_.empty()) return;
    const MetadataFields all = fields_of(catalog.metadata(signal));
    for (const std::size_t field : fields_) text += ',' + cell(all.at(field).text());
  }

 private:
  const Planes* planes_;
  std::vector<std::size_t> fields_;
  bool has_channels_ = false;
  bool has_rates_ = false;
  bool has_seconds_ = false;
};

}  // namespace

std::vector<std::size_t> stated_fields(const Catalog& catalog) {
  std::array<bool, std::tuple_size_v<MetadataFields>> is_stated{};
  Metadata last;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
    Metadata metadata = catalog.metadata(signal);
    // Audio alone needs no columns for what is true of all audio.
    if (catalog.file_of(signal).reader->is_pcm && !catalog.is_complex(signal)) {
      metadata.rate_source.clear();
      metadata.scale = 1;
      metadata.offset = 0;
    }
    if (metadata == last) continue;
    for (std::size_t index = 0; const MetadataField& field : fields_of(metadata))
      is_stated.at(index++) |= field.is_stated;
    last = std::move(metadata);
  }
  std::vector<std::size_t> fields;
  for (std::size_t index = 0; index < is_stated.size(); ++index) {
    if (is_stated.at(index)) fields.push_back(index);
  }
  return fields;
}

std::string make_index(const Planes& planes, bool with_names) {
  const Catalog& catalog = planes.catalog();
  const bool skips = catalog.inputs().skip_bad;
  Labels labels(planes);
  const StatedColumns stated(planes);
  std::vector<std::string> after_source{"row", "length"};
  if (planes.has_windows()) after_source.emplace_back("start");
  after_source.insert(after_source.end(), labels.names().begin(), labels.names().end());
  stated.add_names(after_source);
  std::string text = with_names ? "plane,output,source" : "plane,source";
  for (const std::string& name : after_source) text += ',' + cell(name);
  text += skips ? ",skipped\n" : "\n";

  const auto out = std::back_inserter(text);
  for (std::size_t plane = 0; plane < planes.count(); ++plane) {
    const std::size_t signal = planes.signal(plane);
    const auto [file, row] = catalog.signals()[signal];
    fmt::format_to(out, "{},", plane);
    if (with_names) text += path_cell(planes.file_name(plane)) + ',';
    fmt::format_to(out, "{},{},{}", path_cell(catalog.files()[file].path), row,
                   catalog.length(signal));
    if (planes.has_windows()) fmt::format_to(out, ",{}", planes.start(plane));
    for (const std::string& label : labels.of(plane)) text += ',' + cell(label);
    stated.add_cells(text, plane);
    text += skips ? ",\n" : "\n";
  }
  // After the planes, so that the table's row N is still plane N.
  for (const LeftOut& each : planes.skipped()) {
    fmt::format_to(out, "{}{}{},{}\n", with_names ? ",," : ",", path_cell(each.file),
                   std::string(after_source.size(), ','), cell(each.cause));
  }
  // Without this mark, spreadsheets read anything beyond ASCII in the system's own encoding.
  const bool is_ascii =
      std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
  return is_ascii ? text : "\xef\xbb\xbf" + text;
}

}  // namespace planeflow::datasets
