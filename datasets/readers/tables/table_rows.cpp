// A table with a signal in each row. It is read once to find and check its rows, and each row
// again when the pipeline asks for it.

#include "readers/recent.hpp"
#include "readers/tables/table.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// A longer row is kept parsed while its windows are read.
constexpr std::size_t longest_plain_row = 1024;

using RowValues = std::vector<double>;
/// A row's first four values and its last, which show an id, a class or a total.
using RowEnds = std::array<double, 5>;

/// Whether the value at `end` counts the rows, or is a whole number among samples with fractions.
bool stands_out(const std::vector<RowEnds>& rows, std::size_t end) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  std::size_t fractions = 0, counts = 0, changes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!is_whole(rows[i][end])) return false;
    fractions += is_whole(rows[i][1]) && is_whole(rows[i][2]) ? 0U : 1U;
    counts += end == 0 && rows[i][0] == rows[0][0] + static_cast<double>(i) ? 1U : 0U;
    changes += rows[i][end] != rows[0][end] ? 1U : 0U;
  }
  return (rows.size() >= 8 && counts == rows.size()) ||
         (rows.size() >= 4 && changes > 0 && 4 * fractions > 3 * rows.size());
}

class RowsReader final : public Reader {
 public:
  RowsReader(const OpenFile& file, TableHead head, const Inputs& inputs)
      : location_(file.location()), head_(std::move(head)) {
    has_columns = may_have_nan = is_wide = true;
    if (head_.titles > 0) passed_over.push_back(counted(head_.titles, "line") + " above the table");
    const std::set<std::size_t> odd = odd_columns(head_);
    for (std::size_t i = 0; i < head_.names.size(); ++i) {
      const bool is_odd =
          odd.contains(i) || names_labels(head_.names[i]) || (i == 0 && head_.names[i].empty());
      if (is_odd && !head_.is_label(i))
        refuse_label(head_.header_line, long(i), head_.describe(i) + " is not named as a sample");
    }
    scan(file, inputs);

    head_.names = head_.units = head_.typical = {};
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return fmt::format("line {}", marks_[signal].line);
  }

  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::vector<std::string>> all;
    if (head_.labels.count() == 0) return all;
    for_each_row(OpenFile(location_), head_, marks_[0], head_.end, [&](const TableRow& row) {
      if (row.fields.empty()) return true;
      auto& labels = all.emplace_back();
      for (std::size_t label = 0; label < head_.labels.count(); ++label)
        labels.push_back(unquoted(row[head_.labels.column(label, row.width)]));
      return true;
    });
    if (all.size() != lengths.size()) head_.refuse_changed();
    return all;
  }

 private:
  [[nodiscard]] auto parse_row(const OpenFile& file, std::size_t signal) const {
    auto values = std::make_shared<RowValues>();
    const std::size_t end = signal + 1 == marks_.size() ? head_.end : marks_[signal + 1].offset;
    for_each_row(file, head_, marks_[signal], end, [&](const TableRow& row) {
      for (std::size_t column = 0; column < row.fields.size(); ++column) {
        if (!head_.labels.has(column, row.width))
          values->push_back(parse_value(row.fields[column]).value_or(NAN));
      }
      return false;
    });
    if (values->size() < lengths[signal]) head_.refuse_changed();
    return values;
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const OpenFile file(location_);
    for (const auto& [signal, first, to] : parts) {
      const auto parse = [&, own = signal] { return parse_row(file, own); };
      const bool keeps = lengths[signal] > std::max(longest_plain_row, to.size());
      const auto values =
          keeps ? rows_.get<RowValues>(signal, lengths[signal] * 8, parse) : parse();
      for (std::size_t i = 0; i < to.size(); ++i) to[i] = static_cast<Sample>((*values)[first + i]);
    }
  }

  /// `column` counts from 0, and -1 is the last.
  [[noreturn]] void refuse_label(std::size_t line, long column, std::string_view cause) const {
    const std::string flag =
        column == 0 ? "skip_columns=1" : fmt::format("label_columns={}", column);
    refuse_data("{}:{}: {}; give `{}` if it holds labels, or `skip_rows={}` for samples",
                head_.file, line, cause, flag, head_.first.line - 1);
  }

  /// Adds the row's signal, without empty cells at its end, and without NaN if it `trims`.
  RowEnds add_row(const TableRow& row, bool trims, DecimalMarks& marks) {
    std::size_t values = 0, length = 0;
    std::string_view last;
    RowEnds ends{};
    for (std::size_t column = 0; column < row.fields.size(); ++column) {
      if (head_.labels.has(column, row.width)) continue;
      const std::string_view field = row.fields[column];
      const std::optional<double> value = row.is_plain && values >= 4 ? 0.0 : parse_value(field);
      if (!value) refuse_cell(head_, row.line.number, column, field);
      if (!row.is_plain || values < 4) marks.see(field, row.line.number);
      if (values++ < 4) ends[values - 1] = *value;
      if (!field.empty()) last = field;
      if (trims ? !std::isnan(*value) : !field.empty()) length = values;
    }
    if (last.empty())
      refuse_data("{}:{}: the row has only labels, or a line break", head_.file, row.line.number);
    head_.require_labels(row.line.number, row.width);
    ends.back() = parse_value(last).value_or(NAN);
    lengths.push_back(length);
    marks_.push_back({row.line.offset, row.line.number});
    return ends;
  }

  void scan(const OpenFile& file, const Inputs& inputs) {
    DecimalMarks marks;
    RowDoubts doubts{&head_, &inputs};
    std::vector<RowEnds> top;
    RowEnds last{}, sums{};
    for_each_row(file, head_, head_.first, head_.end, [&](const TableRow& row) {
      if (row.fields.empty()) return true;
      doubts.see(row);
      std::ranges::transform(sums, last, sums.begin(), std::plus());
      last = add_row(row, inputs.trim_nan, marks);
      if (top.size() < 10'000) top.push_back(last);
      if (lengths.size() > most_signals)
        refuse_data("{} passes the limit of {} signals", head_.file, most_signals);
      return true;
    });
    if (marks_.empty()) head_.refuse_changed();
    marks.check(head_.file);
    const auto is_near = [](double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); };
    if (top.size() > 2 && sums[1] != 0 && std::ranges::equal(sums, last, is_near))
      doubts.refuse(marks_.back().line, "is the sum of those above it");
    if (inputs.skip_rows == head_.first.line - 1) return;
    const auto first = static_cast<long>(head_.labels.skipped());
    if (stands_out(top, 0)) refuse_label(head_.first.line, first, "rows start with an integer");
    if (stands_out(top, 4)) refuse_label(head_.first.line, -1, "every row ends in an integer");
  }

  Location location_;
  TableHead head_;
  std::vector<RowMark> marks_;
  Recent rows_;
};

}  // namespace

std::unique_ptr<Reader> read_rows(const OpenFile& file, TableHead head, const Inputs& inputs) {
  return std::make_unique<RowsReader>(file, std::move(head), inputs);
}

}  // namespace planeflow::datasets
