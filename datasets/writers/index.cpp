#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "labels.hpp"
#include "writers/extras.hpp"

namespace planeflow::datasets {
namespace {

bool is_number(std::string_view text) {
  if (text.starts_with('+') && text.find_first_of("0123456789.") == 1) text.remove_prefix(1);
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end() &&
         text.find_first_of("nN") == std::string_view::npos;
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
std::string cell(std::string text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
  if (is_formula) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string make_index(const Planes& planes, bool with_names) {
  const Catalog& catalog = planes.catalog();
  Labels labels(planes);
  std::string text = with_names ? "plane,output,source,row,length" : "plane,source,row,length";
  if (planes.has_windows()) text += ",start";
  const auto out = std::back_inserter(text);
  for (const std::string& name : labels.names()) text += ',' + cell(name);
  bool has_channels = false;
  bool has_rates = false;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
    has_channels = has_channels || !catalog.channel_name(signal).empty();
    has_rates = has_rates || catalog.sample_rate(signal);
  }
  if (has_channels) text += ",channel";
  if (has_rates) text += ",sample_rate";
  const bool skips = catalog.inputs().skip_bad;
  const std::size_t after_source = 2 + labels.names().size() + std::size_t{planes.has_windows()} +
                                   std::size_t{has_channels} + std::size_t{has_rates};
  text += skips ? ",skipped\n" : "\n";

  for (std::size_t plane = 0; plane < planes.count(); ++plane) {
    const std::size_t signal = planes.signal(plane);
    const auto [file, row] = catalog.signals()[signal];
    fmt::format_to(out, "{},", plane);
    if (with_names) text += cell(planes.file_name(plane)) + ',';
    fmt::format_to(out, "{},{},{}", cell(catalog.files()[file].path), row, catalog.length(signal));
    if (planes.has_windows()) fmt::format_to(out, ",{}", planes.preparation().origin(plane).start);
    for (const std::string& label : labels.of(plane)) text += ',' + cell(label);
    if (has_channels) text += ',' + cell(catalog.channel_name(signal));
    if (has_rates) text += ',';
    if (const auto rate = catalog.sample_rate(signal)) text += fmt::to_string(*rate);
    text += skips ? ",\n" : "\n";
  }
  // After the planes, so that the table's row N is still plane N.
  for (const LeftOut& each : catalog.skipped()) {
    fmt::format_to(out, "{}{}{},{}\n", with_names ? ",," : ",", cell(each.file),
                   std::string(after_source, ','), cell(each.cause));
  }
  // Without this mark, spreadsheets read anything beyond ASCII in the system's own encoding.
  const bool is_ascii =
      std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
  return is_ascii ? text : "\xef\xbb\xbf" + text;
}

}  // namespace planeflow::datasets
