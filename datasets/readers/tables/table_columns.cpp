// A table with a signal in each column. It is read once to check it, and a stretch of rows again
// when the pipeline asks for it.

#include <algorithm>
#include <cmath>

#include "readers/derived.hpp"
#include "readers/tables/column_scan.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

class ColumnsReader final : public Reader {
 public:
  ColumnsReader(const detail::File& file, TableHead head, const Inputs& inputs)
      : path_(file.name()),
        size_(file.size()),
        head_(std::move(head)),
        fills_gaps_(inputs.fill_gaps),
        advice_(advice_on_nan(inputs)) {
    has_columns = may_have_nan = is_wide = has_channels = has_measured_rate = true;
    const ColumnScan scan(file, head_);
    counts_empty_lines_ = scan.counts_empty_lines();
    for (const ColumnScan::Mark& mark : scan.marks)
      marks_.push_back({mark.start, scan.samples_before(mark.before)});
    scan.doubts.tell(*this, scan.last_line);
    is_transposed = width() > head_.labels.count() + 1;
    for (std::size_t column = 0; column < scan.columns.size(); ++column) add(scan, column, inputs);
    if (lengths.empty()) refuse_data("{} has no column of samples", path_.string());
    check_picked(file, scan, inputs);
    take_rate(scan.times);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? describe(columns_[signal]) : "";
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return name_of(columns_[signal]);
  }
  [[nodiscard]] std::optional<double> sample_rate(std::size_t /*signal*/) const override {
    return rate_;
  }

  /// A column of labels gives one only if all rows have the same.
  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::string> common;
    if (head_.labels.count() == 0) return {};
    for_each_row(detail::File(path_), head_, marks_[0].start, size_, [&](const TableRow& row) {
      if (!ColumnScan::is_row(row, head_)) return true;
      for (std::size_t label = 0; label < head_.labels.count(); ++label) {
        const std::size_t column = head_.labels.column(label, width());
        const std::string own = column < row.fields.size() ? unquoted(row.fields[column]) : "";
        if (label == common.size()) common.push_back(own);
        if (own != common[label]) common[label].clear();
      }
      return !std::ranges::all_of(common, &std::string::empty);
    });
    return std::vector(lengths.size(), common);
  }

 private:
  struct Mark {
    RowMark start;
    std::size_t sample;
  };

  [[nodiscard]] std::size_t width() const { return head_.cells - head_.padding; }
  [[nodiscard]] std::string name_of(std::size_t column) const {
    return column < head_.names.size() ? head_.names[column] : "";
  }
  [[nodiscard]] std::string describe(std::size_t column) const {
    const std::string own = name_of(column);
    return own.empty() ? fmt::format("column {}", column + 1)
                       : fmt::format("column {:?}", own.substr(0, 60));
  }

  /// As a signal, or as something that is passed over.
  void add(const ColumnScan& scan, std::size_t column, const Inputs& inputs) {
    const bool has_numbers = scan.trimmed_samples(column) > 0;
    if (head_.labels.has(column, width())) {
      passed_over.push_back(describe(column) + ", which holds labels");
    } else if (std::ranges::count(scan.times, column, &TimeColumn::column) > 0) {
      passed_over.push_back(describe(column) + ", which holds the rows' times or numbers");
    } else if (has_numbers || !is_transposed) {
      columns_.push_back(column);
      lengths.push_back(inputs.trim_nan ? scan.trimmed_samples(column) : scan.samples());
    } else if (column < width()) {
      passed_over.push_back(describe(column) + ", which holds no numbers");
      if (inputs.channels.empty())
        warnings.push_back(fmt::format("{}: passed over {}", path_.string(), passed_over.back()));
    }
  }

  /// A column that is not picked may hold anything.
  void check_picked(const detail::File& file, const ColumnScan& scan, const Inputs& inputs) {
    for (std::size_t label = 0; label < head_.labels.count(); ++label) {
      if (head_.labels.column(label, width()) < width()) continue;
      refuse_data("{} has {}, and --label-columns names another", path_.string(),
                  counted(width(), "column"));
    }
    for (const TimeColumn& time : scan.times) {
      const ColumnScan::Column& own = scan.columns[time.column()];
      if (own.bad_line == 0) continue;
      refuse_data(
          "{}:{}: {} holds {:?}, which is not a time like those above it; mend the line, or "
          "start it with \"# \"",
          path_.string(), own.bad_line, describe(time.column()), own.bad_cell);
    }
    DecimalMarks marks;
    for (const TimeColumn& time : scan.times) marks.add(scan.columns[time.column()].marks);
    for (const std::size_t signal : picked_signals(*this, path_, inputs)) {
      const ColumnScan::Column& own = scan.columns[columns_[signal]];
      if (own.bad_line > 0) refuse_field(file, own.bad_line, columns_[signal], own.bad_cell);
      marks.add(own.marks);
      if (!inputs.channels.empty() || !is_transposed || !names_labels(name(signal))) continue;
      warnings.push_back(fmt::format(
          "{}: the {} is read as a signal; if it holds labels, add --label-columns {:?}",
          path_.string(), describe(columns_[signal]), name(signal)));
    }
    marks.check(path_.string());
  }

  /// From the finest of the clocks, since a date may stand beside a time of day.
  void take_rate(const std::vector<TimeColumn>& times) {
    const auto best = std::ranges::max_element(times, {}, [](const TimeColumn& time) {
      const TimeColumn::Rate rate = time.rate();
      return std::tuple(rate.hz.has_value(), rate.hz && rate.remark.empty(), time.is_marked());
    });
    if (best == times.end()) return;
    const TimeColumn::Rate rate = best->rate();
    rate_ = rate.hz;
    const std::string what = fmt::format("{}: {}", path_.string(), describe(best->column()));
    if (head_.names.empty() && !best->is_marked()) {
      warnings.push_back(what +
                         " rises evenly, so it is taken for the time; if it is a signal, give "
                         "the table a header");
    }
    if (!rate.remark.empty()) warnings.push_back(what + ' ' + rate.remark);
  }

  /// Parts that begin and end together take one pass.
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const detail::File file(path_);
    while (!parts.empty()) {
      const auto other = std::ranges::find_if(parts, [&](const PartOf<Sample>& part) {
        return part.first != parts[0].first || part.to.size() != parts[0].to.size();
      });
      read_together(file, std::span(parts.begin(), other));
      parts = {other, parts.end()};
    }
  }

  template <class Sample>
  void read_together(const detail::File& file, std::span<const PartOf<Sample>> parts) const {
    const std::size_t first = parts[0].first;
    const std::size_t last = first + parts[0].to.size();
    const Mark& mark = *(std::ranges::upper_bound(marks_, first, {}, &Mark::sample) - 1);
    std::size_t sample = mark.sample;
    for_each_row(file, head_, mark.start, size_, [&](const TableRow& row) {
      const bool counts = ColumnScan::is_row(row, head_) ||
                          (counts_empty_lines_ && ColumnScan::may_be_missing(row, head_));
      if (!counts || sample++ < first) return true;
      for (const PartOf<Sample>& part : parts) {
        const std::size_t column = columns_[part.signal];
        const double value =
            column < row.fields.size() ? parse_value(row.fields[column]).value_or(NAN) : NAN;
        // Only here is a sample's line known.
        if (std::isnan(value) && !fills_gaps_) {
          refuse_data("{}:{}: the value{} is NaN or missing{}", path_.string(), row.line.number,
                      is_transposed ? " in " + describe(column) : "", advice_);
        }
        part.to[sample - 1 - first] = static_cast<Sample>(value);
      }
      return sample < last;
    });
    if (sample < last) refuse_data("{} has changed during the run", path_.string());
  }

  std::filesystem::path path_;
  std::size_t size_;
  TableHead head_;
  bool fills_gaps_;
  std::string advice_;
  bool counts_empty_lines_ = false;
  std::vector<Mark> marks_;
  /// Of each signal.
  std::vector<std::size_t> columns_;
  std::optional<double> rate_;
};

}  // namespace

std::unique_ptr<Reader> read_columns(const detail::File& file, TableHead head,
                                     const Inputs& inputs) {
  return std::make_unique<ColumnsReader>(file, std::move(head), inputs);
}

}  // namespace planeflow::datasets
