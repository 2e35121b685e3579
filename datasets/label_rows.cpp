#include "label_rows.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include <planeflow/detail/escape.hpp>
#include <planeflow/detail/text.hpp>

#include "readers/sniff.hpp"
#include "readers/tables/fields.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t largest_label_table = 2048 * detail::MiB;
constexpr std::size_t most_label_cells = 100'000'000;
constexpr std::size_t most_label_names = 1000;
/// So many rows that name inputs settle the separator.
constexpr std::size_t telling_rows = 100;
constexpr std::string_view names_of_files =
    "file filename file_name fname filepath file_path path audio_filepath audio_path audio_file "
    "audio_filename slice_file_name wav_filename";
constexpr std::string_view names_of_keys = "id key name source audio wav clip recording utt_id";

/// 2 for a name that only a column of files has, 1 for one that it may have, and else 0.
int rank_of_name(std::string_view cell) {
  const std::string name = plain_name(cell);
  return is_among(name, names_of_files) ? 2 : is_among(name, names_of_keys) ? 1 : 0;
}

struct TextRow {
  std::size_t line = 0;
  /// Without the empty ones at the end, which `width` counts.
  std::vector<std::string> cells{};
  std::size_t width = 0;

  [[nodiscard]] std::string cell(std::size_t i) const { return i < cells.size() ? cells[i] : ""; }
};

/// Cuts text whose lines all end in a line feed. A space as the separator ends only the first cell,
/// as in Kaldi's transcripts.
class RowCutter {
 public:
  RowCutter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Skips empty rows, and returns false at the end.
  bool next(TextRow& row) {
    do {
      if (rest_.empty()) return false;
      row = {line_};
      for (char end = 0; end != '\n' && row.cells.size() <= most_label_names;
           rest_.remove_prefix(1)) {
        row.cells.push_back(take_cell(separator_ == ' ' && !row.cells.empty() ? '\n' : separator_));
        end = rest_.front();
        line_ += end == '\n' ? 1 : 0;
      }
      row.width = row.cells.size();
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    } while (row.cells.empty());
    return true;
  }

 private:
  std::string take_cell(char separator) {
    rest_.remove_prefix(rest_.find_first_not_of(' '));
    const std::string ends{separator, '\n'};
    if (std::optional<std::string> quoted = take_quoted(ends)) return std::move(*quoted);
    const std::string_view cell = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(cell.size());
    return std::string(detail::trimmed(cell));
  }

  /// Many tables of transcripts quote nothing, so a quote that does not enclose a cell is text.
  std::optional<std::string> take_quoted(const std::string& ends) {
    if (rest_.front() != '"') return std::nullopt;
    std::size_t closing = rest_.find('"', 1);
    while (closing < rest_.size() && rest_[closing + 1] == '"')
      closing = rest_.find('"', closing + 2);
    if (closing > rest_.size()) return std::nullopt;
    const std::string_view inside = rest_.substr(1, closing - 1);
    const std::size_t end =
        ends[0] == ' ' ? closing + 1 : rest_.find_first_not_of(' ', closing + 1);
    const bool holds_rows = separator_ != ',' && separator_ != ';' &&
                            inside.find(separator_, inside.find('\n')) < inside.size();
    if (ends.find(rest_[end]) > ends.size() || holds_rows) return std::nullopt;
    line_ += static_cast<std::size_t>(std::ranges::count(inside, '\n'));
    rest_.remove_prefix(end);
    return unquoted(inside);
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
};

class LabelParser {
 public:
  LabelParser(const std::filesystem::path& path, const FileFinder& inputs)
      : name_(path), inputs_(&inputs) {
    read_text(OpenFile(Location(path)));
    const std::size_t first = text_.find_first_not_of(" \t\n");
    const bool is_json = first < text_.size() &&
                         (text_[first] == '{' || is_among(extension_of(path), ".json .jsonl"));
    is_json ? cut_objects() : cut_rows();
    const std::size_t column = column_of_files();
    const auto names_file = [&](const TextRow& row) { return names_input(row.cell(column)); };
    const auto known = std::ranges::find_if(rows_, names_file);
    if (known == rows_.end()) refuse_as_unrelated(rows_[0].cell(column));
    if (!header_) take_unknown_header(*known, column);
    take_labels(column, std::ranges::find_if(rows_, names_file)->width);
  }

  LabelRows table;

 private:
  [[nodiscard]] bool names_input(const std::string& cell) const {
    return !inputs_->find(cell).empty();
  }

  [[noreturn]] void refuse_as_unrelated(std::string_view example) const {
    refuse_data(
        "no row of {} names an input; `labels` needs a row for each file, with its name or the end "
        "of its path and then its labels{}",
        name_, example.empty() ? "" : fmt::format(", and this has {:?}", example.substr(0, 80)));
  }

  void read_text(const OpenFile& file) {
    if (file.size() > largest_label_table)
      refuse_data("{} passes the limit of {}", name_, detail::exact_size(largest_label_table));
    for_each_line(file, 0, file.size(), [&](const Line& line) {
      for (std::string_view rest = line.text; !rest.empty();) {
        const std::size_t size = rest[0] == '\0' ? 0 : detail::character_size(rest);
        if (size == 0)
          refuse_data("{}:{}: this is not UTF-8 text; save the table as UTF-8", name_, line.number);
        rest.remove_prefix(size);
      }
      text_.append(line.text) += '\n';
      return true;
    });
  }

  void add(TextRow row) {
    widest_ = std::max(widest_, row.width);
    if (widest_ > most_label_names || widest_ * rows_.size() > most_label_cells) {
      refuse_data("{}:{}: the limit is {} columns and {} cells", name_, row.line, most_label_names,
                  most_label_cells);
    }
    rows_.push_back(std::move(row));
  }

  /// The keys become the header.
  void cut_objects() {
    using Json = nlohmann::ordered_json;
    constexpr int deepest = 32;
    header_.emplace();
    std::map<std::string, std::size_t> columns;
    for (std::size_t at = 0, line = 1; at < text_.size(); at = text_.find('\n', at) + 1, ++line) {
      const auto text = std::string_view(text_).substr(at, text_.find('\n', at) - at);
      if (detail::trimmed(text).empty()) continue;
      std::size_t keys = 0;
      const auto check = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
        keys += event == Json::parse_event_t::key ? 1 : 0;
        if (depth > deepest || keys > most_label_names)
          refuse_data("{}:{}: the limit is {} keys, {} deep", name_, line, most_label_names,
                      deepest);
        return true;
      };
      const Json object = Json::parse(text, check, false);
      if (!object.is_object())
        refuse_data("{}:{}: this line is no whole JSON object, as JSON Lines needs", name_, line);
      TextRow row{line};
      for (const auto& [key, value] : object.items()) {
        const auto [column, is_new] = columns.try_emplace(key, columns.size());
        if (is_new) header_->cells.push_back(key);
        row.cells.resize(row.width = columns.size());
        if (value.is_null()) continue;
        row.cells[column->second] = value.is_string() ? value.get<std::string>() : value.dump();
      }
      add(std::move(row));
    }
  }

  [[nodiscard]] bool is_about_input(const TextRow& row) const {
    return row.width > 1 &&
           std::ranges::any_of(row.cells, [&](const auto& cell) { return names_input(cell); });
  }

  [[nodiscard]] char find_separator() const {
    char best = 0;
    std::size_t most = 0;
    for (const char separator : std::string_view("\t|;, ")) {
      if (most == telling_rows || text_.find(separator) > text_.size()) continue;
      std::size_t count = 0;
      RowCutter cutter(text_, separator);
      for (TextRow row; count < telling_rows && cutter.next(row);)
        count += is_about_input(row) ? 1U : 0U;
      if (count > most) std::tie(best, most) = std::pair(separator, count);
    }
    if (most > 0) return best;
    const std::size_t end = text_.find_last_not_of(" \t\n,;") + 1;
    const std::string_view rows = std::string_view(text_).substr(0, end);
    refuse_as_unrelated(rows.substr(rows.rfind('\n') + 1));
  }

  /// The header is the row above the inputs' that best names a column of files, and the last such.
  void cut_rows() {
    RowCutter cutter(text_, find_separator());
    int best = 1;
    bool is_above = true;
    for (TextRow row; cutter.next(row);) {
      is_above = is_above && !is_about_input(row);
      int rank = 0;
      for (std::size_t i = 0; is_above && row.cells.size() > 1 && i < row.cells.size(); ++i)
        rank = std::max(rank, rank_of_name(row.cells[i]));
      // Below a header, a cell such as "recording" is a label.
      if (rank < best || (header_ && !rows_.empty() && rank == best)) {
        add(std::move(row));
        continue;
      }
      best = rank;
      header_ = std::move(row);
      rows_.clear();
    }
  }

  /// A class or a fold may happen to be a file's name too. So the header decides first, then
  /// whether the cells are spelt as paths, and then how many inputs they name.
  [[nodiscard]] std::size_t column_of_files() const {
    using Score = std::tuple<bool, bool, bool, bool, std::size_t>;
    std::vector<std::pair<Score, std::size_t>> scores;
    for (std::size_t column = 0; column < widest_; ++column) {
      const int rank = header_ ? rank_of_name(header_->cell(column)) : 0;
      std::set<std::size_t> named;
      bool has_paths = false;
      for (const TextRow& row : rows_) {
        const std::string cell = row.cell(column);
        const std::span<const std::size_t> found = inputs_->find(cell);
        if (found.empty()) continue;
        named.insert(found[0]);
        has_paths = has_paths || cell.find_first_of("./\\") < cell.size();
      }
      scores.push_back({{rank == 2, !named.empty(), has_paths, rank == 1, named.size()}, column});
    }
    if (scores.empty()) refuse_as_unrelated("");
    std::ranges::sort(scores, std::greater());
    if (scores.size() > 1 && scores[0].first == scores[1].first && std::get<1>(scores[0].first)) {
      refuse_data(
          "{}: the columns {} and {}, counted from 0, both name inputs; in a header, call only "
          "one of them \"file\"",
          name_, scores[1].second, scores[0].second);
    }
    return scores[0].second;
  }

  /// The first row that is as wide as an input's, unless it seems to be about some other file.
  void take_unknown_header(const TextRow& known, std::size_t column) {
    const auto first = std::ranges::find_if(rows_, [&](const TextRow& row) {
      return &row == &known || (row.width == known.width && row.cells.size() > 1);
    });
    if (&*first == &known ||
        first->cell(column).find_first_of("0123456789./\\") != std::string::npos)
      return;
    header_ = std::move(*first);
    rows_.erase(rows_.begin(), first + 1);
  }

  void take_labels(std::size_t files, std::size_t usual_width) {
    std::size_t width = header_ ? header_->cells.size() : 0;
    for (const TextRow& row : rows_) {
      if (!names_input(row.cell(files))) continue;
      if (header_ ? row.cells.size() > width : row.width != usual_width) {
        refuse_data(
            "{}:{}: the row has {}, but the table has {}; put a label that holds the "
            "separator in double quotes",
            name_, row.line, counted(row.width, "cell"),
            counted(header_ ? width : usual_width, "column"));
      }
      width = std::max(width, row.cells.size());
    }
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < width; ++column) {
      // A column without a name numbers the rows.
      if (column == files || (header_ && header_->cell(column).empty())) continue;
      columns.push_back(column);
      table.names.push_back(header_ ? header_->cell(column) : "");
    }
    if (columns.empty()) refuse_data("{} has no column of labels beside its files", name_);
    for (TextRow& row : rows_) {
      if (row.cell(files).empty() || (row.width < 2 && !names_input(row.cell(files)))) continue;
      LabelRows::Row& own = table.rows.emplace_back(LabelRows::Row{row.line, row.cell(files)});
      for (const std::size_t column : columns) own.labels.push_back(row.cell(column));
      row = {};
    }
  }

  std::string name_;
  const FileFinder* inputs_;
  std::string text_;
  std::optional<TextRow> header_;
  /// Those below the header.
  std::vector<TextRow> rows_;
  std::size_t widest_ = 0;
};

}  // namespace

LabelRows read_label_rows(const std::filesystem::path& path, const FileFinder& inputs) {
  return LabelParser(path, inputs).table;
}

}  // namespace planeflow::datasets
