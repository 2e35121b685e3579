// A table with a signal in each row. It is read once to find and check its rows, and each row again
// when the pipeline asks for it.

#include <algorithm>
#include <cmath>

#include "readers/tables/table_body.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

class RowsReader final : public Reader {
 public:
  RowsReader(const detail::File& file, TableHead head, const Inputs& inputs)
      : path_(file.name()), size_(file.size()), head_(std::move(head)) {
    has_columns = may_have_nan = is_wide = true;
    scan(file, inputs.trim_nan);
    for (std::size_t column = 0; column < head_.names.size(); ++column) {
      const std::string& name = head_.names[column];
      if (!names_labels(name) || head_.labels.has(column, head_.names.size())) continue;
      warnings.push_back(fmt::format(
          "{}: the column {:?} is read as a sample; if it holds labels, add --label-columns {:?}",
          path_.string(), name, name));
    }
    head_.names = {};
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return fmt::format("line {}", marks_[signal].line);
  }

  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::vector<std::string>> all;
    if (head_.labels.count() == 0) return all;
    for_each_row(detail::File(path_), head_, marks_[0], size_, [&](const TableRow& row) {
      if (row.is_comment || row.fields.empty()) return true;
      auto& labels = all.emplace_back();
      for (std::size_t label = 0; label < head_.labels.count(); ++label) {
        const std::size_t column = head_.labels.column(label, row.width);
        labels.push_back(column < row.fields.size() ? unquoted(row.fields[column]) : "");
      }
      return true;
    });
    if (all.size() != lengths.size()) refuse_data("{} has changed during the run", path_.string());
    return all;
  }

 private:
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const detail::File file(path_);
    for (const PartOf<Sample>& part : parts) {
      const std::size_t end =
          part.signal + 1 == marks_.size() ? size_ : marks_[part.signal + 1].offset;
      const std::size_t last = part.first + part.to.size();
      std::size_t sample = 0;
      for_each_row(file, head_, marks_[part.signal], end, [&](const TableRow& row) {
        for (std::size_t column = 0; column < row.fields.size() && sample < last; ++column) {
          if (head_.labels.has(column, row.width) || sample++ < part.first) continue;
          part.to[sample - 1 - part.first] =
              static_cast<Sample>(parse_value(row.fields[column]).value_or(NAN));
        }
        return false;
      });
      if (sample < last) refuse_data("{} has changed during the run", path_.string());
    }
  }

  /// The number of a row's samples, without empty cells at its end, and without NaN if it `trims`.
  std::size_t check_row(const detail::File& file, const TableRow& row, bool trims,
                        DecimalMarks& marks) const {
    std::size_t values = 0;
    std::size_t length = 0;
    bool has_value = false;
    for (std::size_t column = 0; column < row.fields.size(); ++column) {
      if (head_.labels.has(column, row.width)) continue;
      const std::string_view field = row.fields[column];
      const std::optional<double> value = row.is_plain ? 0.0 : parse_value(field);
      if (!value) refuse_field(file, row.line.number, column, field);
      marks.see(field, row.line.number);
      ++values;
      has_value = has_value || !field.empty();
      if (trims ? !std::isnan(*value) : !field.empty()) length = values;
    }
    if (!has_value) {
      refuse_data(
          "{}:{}: the row has no value beside its labels, which --skip-columns and "
          "--label-columns give",
          path_.string(), row.line.number);
    }
    for (std::size_t label = head_.labels.skipped(); label < head_.labels.count(); ++label) {
      if (head_.labels.column(label, row.width) < row.width) continue;
      refuse_data("{}:{}: the row has {}, and --label-columns names another", path_.string(),
                  row.line.number, counted(row.width, "cell"));
    }
    return length;
  }

  void scan(const detail::File& file, bool trims) {
    DecimalMarks marks;
    RowDoubts doubts(path_.string(), head_);
    // Whether every row could be one number with a decimal comma.
    bool may_be_halves = head_.separator == ',' && head_.labels.count() == 0;
    for_each_row(file, head_, {head_.offset, head_.line}, size_, [&](const TableRow& row) {
      if (!row.is_plain) doubts.see(row);
      if (row.is_comment || row.fields.empty()) return true;
      lengths.push_back(check_row(file, row, trims, marks));
      marks_.push_back({row.line.offset, row.line.number});
      may_be_halves = may_be_halves && row.fields.size() <= 2 &&
                      row.line.text.find_first_of(". \"") == std::string_view::npos;
      if (lengths.size() > most_signals)
        refuse_data("{} passes the limit of {} signals", path_.string(), most_signals);
      return true;
    });
    if (marks_.empty()) refuse_data("{} has changed during the run", path_.string());
    marks.check(path_.string());
    if (may_be_halves) {
      refuse_data(
          "{}:{}: the rows may be single numbers with decimal commas, or signals of two "
          "samples; write decimal points in either case",
          path_.string(), head_.line);
    }
    doubts.tell(*this, marks_.back().line);
  }

  std::filesystem::path path_;
  std::size_t size_;
  TableHead head_;
  std::vector<RowMark> marks_;
};

}  // namespace

std::unique_ptr<Reader> read_rows(const detail::File& file, TableHead head, const Inputs& inputs) {
  return std::make_unique<RowsReader>(file, std::move(head), inputs);
}

}  // namespace planeflow::datasets
