// A table with a signal in each column. It is read once to check it, and a stretch of rows again
// when the pipeline asks for it.

#include "readers/derived.hpp"
#include "readers/recent.hpp"
#include "readers/spool.hpp"
#include "readers/tables/table.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_columns = 1'000'000;
/// Rows are found from the nearest of marks that lie about so many bytes apart.
constexpr std::size_t bytes_per_mark = 16 * detail::KiB;
/// A plain row needs a look only for its decimal points, and so many rows show those.
constexpr std::size_t rows_in_full = 256;

/// What the cells of a column are, and the first that is text.
struct ColumnCells {
  std::size_t numbers = 0, texts = 0;
  std::size_t text_line = 0;
  std::string text;
  DecimalMarks marks;

  void see(std::string_view cell, const TableRow& row) {
    const std::optional<double> value = row.is_plain ? 0.0 : parse_value(cell);
    if (value && !std::isnan(*value)) {
      ++numbers;
      marks.see(cell, row.line.number);
    } else if (!value && texts++ == 0) {
      text_line = row.line.number;
      text = cell.substr(0, 40);
    }
  }
};

class ColumnsReader final : public Reader {
 public:
  ColumnsReader(const OpenFile& file, TableHead head, const Inputs& inputs, TimeColumn* kept)
      : location_(file.location()), head_(std::move(head)), advice_(advice_on_nan(inputs)) {
    has_columns = may_have_nan = is_wide = has_channels = true;
    is_transposed = head_.values() > 1;
    if (head_.width > most_columns)
      refuse_data("{} passes the limit of {} columns of signals", head_.file, most_columns);
    head_.require_labels(head_.first.line, head_.width);
    std::vector<TimeColumn> times = TimeColumn::find(head_, inputs);
    std::erase_if(times, [&](auto& time) { return !is_transposed || head_.is_label(time.column); });
    const std::vector<ColumnCells> cells = scan(file, inputs, times);
    for (std::size_t column = 0; column < cells.size(); ++column)
      add_column(column, cells[column], times, inputs);
    if (columns_.empty()) refuse_data("{} has no column of samples", head_.file);
    TimeColumn time = choose_time_column(head_, inputs, std::move(times), rows_);
    add_recordings(time);
    check_picked(cells, time.unit ? cells[time.column].marks : DecimalMarks(), inputs);
    if (head_.titles > 0) passed_over.push_back(counted(head_.titles, "line") + " above the table");
    if (inputs.trim_nan) picked_ = columns_;
    has_spool_ = picked_.size() > 1 && Spool::has_room(picked_.size() * rows_ * sizeof(double));
    if (inputs.trim_nan) trim_nan(*this);
    allows_missing_ = inputs.fill_gaps;
    if (kept != nullptr) *kept = std::move(time);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    const std::string column = head_.describe(columns_[channel(signal)]);
    if (runs_.size() == 1) return columns_.size() > 1 ? column : "";
    return fmt::format("recording {}, {}", signal / columns_.size(), column);
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return head_.name(columns_[channel(signal)]);
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override {
    return signal % columns_.size();
  }
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    return runs_[signal / columns_.size()].rate;
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override {
    Metadata own = runs_[signal / columns_.size()].metadata;
    own.unit = head_.unit(columns_[channel(signal)]);
    return own;
  }

  /// A column of labels gives one only if all rows have the same.
  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::string> common;
    if (head_.labels.count() == 0) return {};
    visit_rows(0, rows_, [&](const TableRow& row, std::size_t /*number*/) {
      for (std::size_t label = 0; label < head_.labels.count() && !row.fields.empty(); ++label) {
        const std::string own = unquoted(row[head_.labels.column(label, head_.width)]);
        if (label == common.size()) common.push_back(own);
        if (own != common[label]) common[label].clear();
      }
    });
    return std::vector(lengths.size(), common);
  }

 private:
  struct Mark {
    RowMark start;
    /// The rows before it, and the empty lines that may be rows.
    std::size_t rows = 0, empty = 0;
  };
  struct Recording {
    std::size_t first_row = 0;
    std::optional<double> rate;
    Metadata metadata;
  };

  /// A line that is one empty cell in quotes is always a row of a single column. Other lines
  /// without fields can be rows whose values are missing.
  [[nodiscard]] bool is_row(const TableRow& row, bool or_empty) const {
    if (head_.width == 1 && (or_empty || row.line.text == "\"\"")) return true;
    return !row.fields.empty() || (or_empty && row.width > 1 && head_.labels.count() == 0);
  }

  /// Checks every row, counts them, and sets the marks.
  std::vector<ColumnCells> scan(const OpenFile& file, const Inputs& inputs,
                                std::vector<TimeColumn>& times) {
    // Without a header, an empty cell at the first row's end may be a missing value.
    const bool may_be_wider = head_.names.empty() && is_transposed;
    std::vector<ColumnCells> cells(head_.width + (may_be_wider ? head_.padding : 0));
    RowDoubts doubts{&head_, &inputs};
    std::size_t empty = 0, spaced = 0, plain = 0;
    Mark last;
    for_each_row(file, head_, head_.first, head_.end, [&](const TableRow& row) {
      if (!is_row(row, false)) {
        empty += is_row(row, true) ? 1U : 0U;
        return true;
      }
      head_.require_width(row, cells.size());
      spaced += empty > last.empty ? 1U : 0U;
      last = {{row.line.offset, row.line.number}, rows_++, empty};
      if (marks_.empty() || row.line.offset >= marks_.back().start.offset + bytes_per_mark)
        marks_.push_back(last);
      for (TimeColumn& time : times) time.see(row);
      if (row.is_plain && rows_ > rows_in_full && row.fields.size() == head_.width) {
        ++plain;
        return true;
      }
      doubts.see(row);
      for (std::size_t i = 0; i < row.fields.size(); ++i) cells[i].see(row.fields[i], row);
      return true;
    });
    if (marks_.empty()) head_.refuse_changed();
    for (std::size_t column = 0; column < head_.width; ++column) cells[column].numbers += plain;
    // A table may be double-spaced. And a row that has lost its values still has its time.
    counts_empty_lines_ = spaced + 1 < rows_ || rows_ < 3;
    for (TimeColumn& time : times) {
      time.finish();
      if (time.is_time() || time.is_counter()) counts_empty_lines_ = false;
    }
    for (Mark& mark : marks_) mark.rows += counts_empty_lines_ ? mark.empty : 0;
    rows_ += counts_empty_lines_ ? last.empty : 0;
    marks_.push_back({{head_.end}, rows_});
    if (rows_ > longest_signal)
      refuse_data("{} passes the limit of {} samples in a signal", head_.file, longest_signal);
    return cells;
  }

  /// As a signal, or as something that is passed over.
  void add_column(std::size_t column, const ColumnCells& own, const std::vector<TimeColumn>& times,
                  const Inputs& inputs) {
    const std::size_t filled = own.numbers + own.texts;
    std::string_view held = head_.is_label(column) ? "labels" : "";
    if (held.empty() && is_transposed && own.numbers == 0) held = "no numbers";
    if (is_transposed && 2 * filled < rows_ && 10 * own.texts > filled) held = "notes";
    for (const TimeColumn& time : times) {
      if (time.column == column && (time.is_time() || time.is_counter())) held = "times or counts";
    }
    // Text such as "$1.50" or "12 V" is a signal in a form that is not read.
    if (held == "no numbers" && inputs.channels.empty() && starts_with_digit(own.text) &&
        !is_stamp(own.text))
      refuse_cell(head_, own.text_line, column, own.text);
    if (held.empty()) return columns_.push_back(column);
    if (column < head_.width)
      passed_over.push_back(fmt::format("{}, which holds {}", head_.describe(column), held));
  }

  void add_recordings(const TimeColumn& time) {
    if (!time.found.fault.empty()) {
      refuse_data("{}:{}: {} {}; if the samples are even, give `time_column=none` and `channels`",
                  head_.file, line_of(time.found.row), head_.describe(time.column),
                  time.found.fault);
    }
    if (time.found.runs.size() > most_signals / columns_.size())
      refuse_data("{} passes the limit of {} signals", head_.file, most_signals);
    has_measured_rate = time.times.size() > 0;
    is_reversed_ = time.times.is_reversed();
    for (const RowRun& run : time.found.runs) {
      Metadata own{"", runs_.size(), time.seconds(run.first), std::nullopt, time.source};
      if (time.origin && time.origin->has_date) {
        const long rest = std::lround((time.origin->fraction + time.times[run.first]) * 1e6);
        own.start_time.emplace(std::chrono::microseconds(time.origin->seconds * 1'000'000 + rest));
        own.has_zone = time.origin->has_zone;
      }
      runs_.push_back({run.first, time.rate(run), own});
      lengths.insert(lengths.end(), columns_.size(), run.rows);
    }
  }

  /// A column that is not picked may hold anything.
  void check_picked(const std::vector<ColumnCells>& cells, DecimalMarks marks,
                    const Inputs& inputs) {
    bool has_fractions = false;
    for (const std::size_t signal : picked_signals(*this, head_.file, inputs)) {
      if (signal >= columns_.size()) break;
      const ColumnCells& own = cells[picked_.emplace_back(columns_[signal])];
      if (own.texts > 0) refuse_cell(head_, own.text_line, picked_.back(), own.text);
      marks.add(own.marks);
      has_fractions = has_fractions || own.marks.has_any();
    }
    marks.check(head_.file);
    if (!inputs.channels.empty() || picked_.size() < 2) return;
    const std::set<std::size_t> odd = odd_columns(head_);
    for (const std::size_t column : picked_) {
      const bool is_whole = has_fractions && !cells[column].marks.has_any();
      if (!(is_whole && odd.contains(column)) && !names_labels(head_.name(column))) continue;
      refuse_data("{}: {} may hold labels; give `label_columns={}`, or pick with `channels`",
                  head_.file, head_.describe(column), column);
    }
  }

  /// Calls `visit` with the file's rows from `first` to before `end`, and the number of each.
  template <class Visit>
  void visit_rows(std::size_t first, std::size_t end, Visit visit) const {
    const Mark& mark = *(std::ranges::upper_bound(marks_, first, {}, &Mark::rows) - 1);
    const RowMark after = std::ranges::lower_bound(marks_, end, {}, &Mark::rows)->start;
    std::size_t number = mark.rows;
    const OpenFile file(location_);
    for_each_row(file, head_, mark.start, after.offset, [&](const TableRow& row) {
      if (!is_row(row, counts_empty_lines_)) return true;
      if (number >= first) visit(row, number);
      return ++number < end;
    });
    if (number < end) head_.refuse_changed();
  }

  [[nodiscard]] std::size_t line_of(std::size_t row) const {
    std::size_t line = 0;
    visit_rows(row, row + 1, [&](const TableRow& own, auto /*row*/) { line = own.line.number; });
    return line;
  }

  /// Fills `to` with the values of one column after the other, from the file's row `first` on.
  template <class Sample>
  void decode(std::span<const std::size_t> columns, std::size_t first, std::size_t count,
              Sample* to) const {
    visit_rows(first, first + count, [&](const TableRow& row, std::size_t number) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        to[i * count + number - first] = Sample(parse_value(row[columns[i]]).value_or(NAN));
    });
  }

  /// The picked columns are parsed together and kept, or else each would parse the whole table.
  template <class Sample>
  void read_column(std::size_t column, std::size_t first, std::span<Sample> to) const {
    const auto [place, end] = std::ranges::equal_range(picked_, column);
    if (!has_spool_ || place == end) return decode({&column, 1}, first, to.size(), to.data());
    const std::size_t block = std::max<std::size_t>(derived_batch / picked_.size(), 256);
    const Spool::Plan plan{picked_.size(), rows_, sizeof(Sample), block};
    const auto spool = spools_.get<Spool>(sizeof(Sample), plan.bytes(), [&] {
      return std::make_shared<Spool>(head_.file, plan, [this](auto row, auto count, auto bytes) {
        decode(picked_, row, count, reinterpret_cast<Sample*>(bytes.data()));
      });
    });
    spool->read(std::size_t(place - picked_.begin()), first, std::as_writable_bytes(to));
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    for (const auto& [signal, sample, to] : parts) {
      const std::size_t column = columns_[channel(signal)];
      std::size_t first = runs_[signal / columns_.size()].first_row + sample;
      if (is_reversed_) first = rows_ - first - to.size();
      read_column(column, first, to);
      const auto missing = std::ranges::find_if(to, [](Sample x) { return std::isnan(x); });
      if (missing != to.end() && !allows_missing_) {
        refuse_data("{}:{}: the value in {} is NaN or missing{}{}", head_.file,
                    line_of(first + std::size_t(missing - to.begin())), head_.describe(column),
                    advice_, picked_.size() > 1 ? "; `channels` picks other columns" : "");
      }
      if (is_reversed_) std::ranges::reverse(to);
    }
  }

  Location location_;
  TableHead head_;
  std::string advice_;
  bool allows_missing_ = true, has_spool_ = false;
  bool counts_empty_lines_ = false, is_reversed_ = false;
  std::size_t rows_ = 0;
  /// The last one is at the file's end.
  std::vector<Mark> marks_;
  /// The columns that are signals, and those of them that are wanted.
  std::vector<std::size_t> columns_, picked_;
  std::vector<Recording> runs_;
  Recent spools_;
};

}  // namespace

std::unique_ptr<Reader> read_columns(const OpenFile& file, TableHead head, const Inputs& inputs,
                                     TimeColumn* times) {
  return std::make_unique<ColumnsReader>(file, std::move(head), inputs, times);
}

}  // namespace planeflow::datasets
