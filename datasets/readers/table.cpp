// A text table: one signal a row, or a single column as one signal. It is read once to find and
// check its rows, and each row again when the pipeline asks for it.

#include <algorithm>
#include <cmath>

#include "readers/reader.hpp"
#include "readers/table_head.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using Fields = std::vector<std::string_view>;

/// A single column's samples are found from the nearest of marks that lie so many rows apart.
constexpr std::size_t rows_per_mark = 16'384;

class TableReader final : public Reader {
 public:
  TableReader(const std::filesystem::path& path, const Inputs& inputs)
      : path_(path), skip_(inputs.skip_columns), trims_(inputs.trim_nan) {
    has_columns = true;
    is_wide = true;
    const detail::File file(path);
    size_ = file.size();
    head_ = find_table_head(file, skip_);
    scan(file);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const detail::File file(path_);
    for (const PartOf<Sample>& part : parts) {
      const std::size_t mark = is_column_ ? part.first / rows_per_mark : part.signal;
      const std::size_t end =
          is_column_ || mark + 1 == marks_.size() ? size_ : marks_[mark + 1].offset;
      std::size_t sample = is_column_ ? mark * rows_per_mark : 0;
      const std::size_t last = part.first + part.to.size();
      for_each_row(file, marks_[mark], end, [&](const Line& line, const Fields& fields) {
        for (std::size_t column = skip_; column < fields.size() && sample < last;
             ++column, ++sample) {
          if (sample < part.first) continue;
          const double value = parse_value(fields[column]).value_or(NAN);
          // Only here is the line of a single column's sample known.
          if (is_column_ && std::isnan(value)) {
            refuse_data("{}:{}: the value is NaN or missing{}", path_.string(), line.number,
                        trims_ ? "" : "; if the column is padded with NaN, add --trim-nan");
          }
          part.to[sample - part.first] = static_cast<Sample>(value);
        }
        return sample < last;
      });
      if (sample < last) refuse_data("{} has changed during the run", path_.string());
    }
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return is_column_ ? "" : fmt::format("line {}", marks_[signal].line);
  }

  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::vector<std::string>> all;
    if (is_column_ || skip_ == 0) return all;
    for_each_row(detail::File(path_), marks_[0], size_,
                 [&](const Line& /*line*/, const Fields& fields) {
                   auto& labels = all.emplace_back();
                   for (const std::string_view field :
                        std::span(fields).first(std::min(skip_, fields.size()))) {
                     labels.push_back(unquoted(field));
                   }
                   return true;
                 });
    return all;
  }

 private:
  struct Mark {
    std::size_t offset;
    std::size_t line;
  };

  /// Passes over empty rows and comments.
  void for_each_row(const detail::File& file, Mark from, std::size_t end,
                    const std::function<bool(const Line&, const Fields&)>& visit) const {
    Fields fields;
    for_each_line(file, from.offset, end, [&](const Line& line) {
      split(line.text, head_.separator, fields);
      if (fields.empty() || is_comment(line.text, fields, skip_)) return true;
      return visit({line.text, line.offset, line.number + from.line - 1}, fields);
    });
  }

  /// The number of a row's values that come before any NaN padding.
  std::size_t check_row(const detail::File& file, const Line& line, const Fields& fields,
                        DecimalMarks& marks) const {
    if (fields.size() <= skip_) {
      refuse_data("{}:{}: the row has no value after --skip-columns {}", path_.string(),
                  line.number, skip_);
    }
    std::size_t unpadded = 0;
    for (std::size_t column = skip_; column < fields.size(); ++column) {
      const std::optional<double> value = parse_value(fields[column]);
      if (!value) refuse_field(file, line.number, column, fields[column]);
      marks.see(fields[column], line.number);
      if (!std::isnan(*value)) unpadded = column - skip_ + 1;
    }
    return unpadded;
  }

  void scan(const detail::File& file) {
    DecimalMarks marks;
    // Whether every row could be one number with a decimal comma.
    bool may_be_halves = head_.separator == ',' && skip_ == 0;
    std::size_t rows = 0;
    for_each_row(file, {head_.offset, head_.line}, size_,
                 [&](const Line& line, const Fields& fields) {
                   const std::size_t unpadded = check_row(file, line, fields, marks);
                   const std::size_t values = fields.size() - skip_;
                   may_be_halves = may_be_halves && values <= 2 &&
                                   line.text.find_first_of(". \"") == std::string_view::npos;
                   if (rows == 0) is_column_ = values == 1;
                   if (is_column_ && values > 1) {
                     refuse_data("{}:{}: the row has {} values, but line {} began a single column",
                                 path_.string(), line.number, values, head_.line);
                   }
                   if (!is_column_ || rows % rows_per_mark == 0)
                     marks_.push_back({line.offset, line.number});
                   if (!is_column_ || rows == 0) lengths.push_back(trims_ ? unpadded : values);
                   ++rows;
                   if (is_column_ && (unpadded > 0 || !trims_)) lengths[0] = rows;
                   if (lengths.size() > most_signals)
                     refuse_data("{} passes the limit of {} signals", path_.string(), most_signals);
                   return true;
                 });
    marks.check(path_.string());
    if (may_be_halves && !is_column_) {
      refuse_data(
          "{}:{}: the rows may be single numbers with decimal commas, or signals of two samples; "
          "write "
          "decimal points in either case",
          path_.string(), head_.line);
    }
  }

  std::filesystem::path path_;
  std::size_t skip_;
  bool trims_;
  std::size_t size_ = 0;
  TableHead head_;
  bool is_column_ = false;
  /// Where each row starts; in a single column, each `rows_per_mark`-th.
  std::vector<Mark> marks_;
};

}  // namespace

Format table_format() {
  return {.extensions = {".csv", ".tsv", ".txt"},
          .open = open_with<TableReader>,
          .named_extensions = {"*"}};
}

}  // namespace planeflow::datasets
