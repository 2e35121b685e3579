// A table with a signal in each column. It is read once to check it, and a stretch of rows again
// when the pipeline asks for it.

#include <algorithm>
#include <cmath>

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

/// What the cells of a column are.
struct ColumnCells {
  std::size_t numbers = 0;
  std::size_t texts = 0;
  /// The first text.
  std::size_t text_line = 0;
  std::string text;
  DecimalMarks marks;
};

class ColumnsReader final : public Reader {
 public:
  ColumnsReader(const detail::File& file, TableHead head, const Inputs& inputs,
                LogClock* kept = nullptr)
      : path_(file.name()), head_(std::move(head)), advice_(advice_on_nan(inputs)) {
    has_columns = may_have_nan = is_wide = has_channels = true;
    is_transposed = head_.width > head_.labels.count() + 1;
    std::vector<TimeColumn> times = TimeColumn::find(path_, head_, inputs);
    const std::vector<ColumnCells> cells = scan(file, inputs, times);
    DecimalMarks marks;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (const std::string_view held = other_content(column, cells[column], times, inputs);
          held.empty()) {
        columns_.push_back(column);
      } else if (column < head_.width) {
        passed_over.push_back(fmt::format("{}, which holds {}", head_.describe(column), held));
      }
    }
    if (columns_.empty()) refuse_data("{} has no column of samples", path_);
    for (const TimeColumn& time : times) {
      if (time.is_time()) marks.add(cells[time.column].marks);
    }
    LogClock clock = choose_clock(path_, head_, inputs, std::move(times), rows_,
                                  [this](std::size_t row) { return line_of(row); });
    take_recordings(clock);
    check_picked(cells, marks, inputs);
    if (inputs.trim_nan) {
      picked_ = columns_;
      trim_nan(*this);
    }
    allows_missing_ = inputs.fill_gaps;
    if (kept != nullptr) *kept = std::move(clock);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    const std::string column = columns_.size() > 1 ? head_.describe(column_of(signal)) : "";
    if (recordings_.size() == 1) return column;
    return fmt::format("recording {}{}{}", signal / columns_.size(), column.empty() ? "" : ", ",
                       column);
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return head_.name(column_of(signal));
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override {
    return signal % columns_.size();
  }
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    return recording_of(signal).rate;
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override {
    const Recording& own = recording_of(signal);
    return {unit_of(column_of(signal)), signal / columns_.size(), own.start_seconds, own.start_time,
            rate_source_};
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
    std::size_t rows = 0;
    std::size_t empty = 0;
  };
  struct Recording {
    std::size_t first = 0;
    std::optional<double> rate;
    double start_seconds = 0;
    decltype(Metadata::start_time) start_time;
  };

  [[nodiscard]] std::size_t column_of(std::size_t signal) const {
    return columns_[channel(signal)];
  }

  [[nodiscard]] const Recording& recording_of(std::size_t signal) const {
    return recordings_[signal / columns_.size()];
  }

  /// From the line of units, or from a name such as "x (mV)".
  [[nodiscard]] std::string unit_of(std::size_t column) const {
    const bool has_line = column < head_.units.size();
    const std::string text = has_line ? head_.units[column] : head_.name(column);
    const std::size_t open = text.rfind(text.ends_with(')') ? '(' : '[');
    if (open < text.size() && (text.ends_with(')') || text.ends_with(']')))
      return text.substr(open + 1, text.size() - open - 2);
    return has_line ? text : "";
  }

  /// A line that is one empty cell in quotes is always a row of a single column.
  [[nodiscard]] bool is_row(const TableRow& row) const {
    return !row.fields.empty() || (head_.width == 1 && row.line.text == "\"\"");
  }
  /// Whether a line without fields can be a row whose values are missing.
  [[nodiscard]] bool may_be_row(const TableRow& row) const {
    return head_.width == 1 || (row.width > 1 && head_.labels.count() == 0);
  }

  /// Checks every row, counts them, and sets the marks.
  std::vector<ColumnCells> scan(const detail::File& file, const Inputs& inputs,
                                std::vector<TimeColumn>& times) {
    if (head_.width > most_columns)
      refuse_data("{} passes the limit of {} columns of signals", path_, most_columns);
    // Without a header, an empty cell at the first row's end may be a missing value.
    std::vector<ColumnCells> cells(head_.width +
                                   (head_.names.empty() && is_transposed ? head_.padding : 0));
    RowDoubts doubts{&file, &head_, &inputs};
    std::size_t empty = 0, spaced = 0, plain = 0;
    Mark last;
    for_each_row(file, head_, head_.first, file.size(), [&](const TableRow& row) {
      if (!is_row(row)) {
        empty += may_be_row(row) ? 1U : 0U;
        return true;
      }
      if (row.fields.size() > cells.size()) {
        refuse_data("{}:{}: the row has {} cells, but the table has {}", path_, row.line.number,
                    row.fields.size(), counted(cells.size(), "column"));
      }
      spaced += empty > last.empty ? 1U : 0U;
      last = {{row.line.offset, row.line.number}, rows_++, empty};
      if (marks_.empty() || row.line.offset >= marks_.back().start.offset + bytes_per_mark)
        marks_.push_back(last);
      for (TimeColumn& time : times) time.see(row);
      if (row.is_plain && rows_ > rows_in_full && row.fields.size() == head_.width) {
        ++plain;
      } else {
        doubts.see(row);
        count_cells(row, cells);
      }
      return true;
    });
    if (marks_.empty()) refuse_data("{} has changed during the run", path_);

    for (std::size_t column = 0; column < head_.width; ++column) cells[column].numbers += plain;
    // A row that has lost its values still has its time. And a table may be double-spaced.
    counts_empty_lines_ = (spaced + 1 < rows_ || rows_ < 3) &&
                          std::ranges::none_of(times, [](const TimeColumn& time) {
                            return time.is_time() || time.is_counter();
                          });
    for (Mark& mark : marks_) mark.rows += counts_empty_lines_ ? mark.empty : 0;
    rows_ += counts_empty_lines_ ? last.empty : 0;
    marks_.push_back({{file.size()}, rows_});
    if (rows_ > longest_signal)
      refuse_data("{} passes the limit of {} samples in a signal", path_, longest_signal);
    return cells;
  }

  static void count_cells(const TableRow& row, std::vector<ColumnCells>& cells) {
    for (std::size_t column = 0; column < row.fields.size(); ++column) {
      ColumnCells& own = cells[column];
      const std::optional<double> value = row.is_plain ? 0.0 : parse_value(row.fields[column]);
      if (value && !std::isnan(*value)) {
        ++own.numbers;
        own.marks.see(row.fields[column], row.line.number);
      } else if (!value && own.texts++ == 0) {
        own.text_line = row.line.number;
        own.text = row.fields[column].substr(0, 40);
      }
    }
  }

  /// What a column holds, if it is no signal.
  [[nodiscard]] std::string_view other_content(std::size_t column, const ColumnCells& own,
                                               const std::vector<TimeColumn>& times,
                                               const Inputs& inputs) const {
    if (head_.labels.has(column, head_.width)) return "labels";
    for (const TimeColumn& time : times) {
      if (time.column == column && (time.is_time() || time.is_counter()))
        return "the rows' times or numbers";
    }
    if (!is_transposed) return "";
    const std::size_t filled = own.numbers + own.texts;
    if (2 * filled < rows_ && 10 * own.texts > filled) return "notes";
    if (own.numbers > 0) return "";
    // Text such as "$1.50" or "12 V" is a signal in a form that is not read.
    const std::size_t digit = own.text.find_first_of("0123456789");
    if (inputs.channels.empty() && digit < own.text.size() && !is_stamp(own.text) &&
        std::ranges::none_of(
            own.text.substr(0, digit), [](char c) { return c >= 'A' && c <= 'z'; }))
      refuse_cell(path_, head_, own.text_line, column, own.text);
    return "no numbers";
  }

  void take_recordings(const LogClock& clock) {
    if (clock.runs.size() > most_signals / columns_.size())
      refuse_data("{} passes the limit of {} signals", path_, most_signals);
    has_measured_rate = clock.times.size() > 0;
    is_reversed_ = clock.times.is_reversed();
    rate_source_ = clock.source;
    for (const RowRun& run : clock.runs) {
      Recording& own = recordings_.emplace_back(Recording{run.first, clock.rate(run)});
      if (clock.unit) own.start_seconds = clock.seconds(run.first);
      if (clock.origin) {
        const double rest = clock.origin->fraction + clock.times[run.first];
        own.start_time.emplace(std::chrono::microseconds(clock.origin->seconds * 1'000'000 +
                                                         std::llround(rest * 1e6)));
      }
      lengths.insert(lengths.end(), columns_.size(), run.rows);
    }
    if (head_.titles > 0) passed_over.push_back(counted(head_.titles, "line") + " above the table");
  }

  /// A column that is not picked may hold anything.
  void check_picked(const std::vector<ColumnCells>& cells, DecimalMarks& marks,
                    const Inputs& inputs) {
    for (std::size_t label = 0; label < head_.labels.count(); ++label) {
      if (head_.labels.column(label, head_.width) < head_.width) continue;
      refuse_data("{} has {}, and `label_columns` names another", path_,
                  counted(head_.width, "column"));
    }
    for (const std::size_t signal : picked_signals(*this, path_, inputs)) {
      if (signal >= columns_.size()) break;
      const ColumnCells& own = cells[picked_.emplace_back(columns_[signal])];
      if (own.texts > 0) refuse_cell(path_, head_, own.text_line, picked_.back(), own.text);
      marks.add(own.marks);
    }
    marks.check(path_);
    if (!inputs.channels.empty() || picked_.size() < 2) return;
    const std::set<std::size_t> odd = odd_columns(head_);
    const bool has_fractions =
        std::ranges::any_of(picked_, [&](auto column) { return cells[column].marks.has_any(); });
    for (const std::size_t column : picked_) {
      const bool stands_out =
          odd.contains(column) && has_fractions && !cells[column].marks.has_any();
      if (!stands_out && !names_labels(head_.name(column))) continue;
      throw NeedsFlag(fmt::format(
          "{}: {} may hold labels; give `label_columns={}` if it does, or pick the signals with "
          "`channels`",
          path_, head_.describe(column), column));
    }
  }

  /// Calls `visit` with the file's rows from `first` to before `end`, and the number of each.
  template <class Visit>
  void visit_rows(std::size_t first, std::size_t end, Visit visit) const {
    const Mark& mark = *(std::ranges::upper_bound(marks_, first, {}, &Mark::rows) - 1);
    const Mark& after = *std::ranges::lower_bound(marks_, end, {}, &Mark::rows);
    std::size_t number = mark.rows;
    for_each_row(detail::File(path_), head_, mark.start, after.start.offset,
                 [&](const TableRow& row) {
                   if (!is_row(row) && !(counts_empty_lines_ && may_be_row(row))) return true;
                   if (number >= first) visit(row, number);
                   return ++number < end;
                 });
    if (number < end) refuse_data("{} has changed during the run", path_);
  }

  [[nodiscard]] std::size_t line_of(std::size_t number) const {
    std::size_t line = 0;
    visit_rows(number, number + 1,
               [&](const TableRow& row, std::size_t /*number*/) { line = row.line.number; });
    return line;
  }

  /// Fills `to` with the values of one column after the other, from the file's row `first` on.
  template <class Sample>
  void decode(std::span<const std::size_t> columns, std::size_t first, std::span<Sample> to) const {
    const std::size_t count = to.size() / columns.size();
    visit_rows(first, first + count, [&](const TableRow& row, std::size_t number) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        to[i * count + number - first] =
            static_cast<Sample>(parse_value(row[columns[i]]).value_or(NAN));
    });
  }

  /// The picked columns are parsed together and kept, or else each would parse the whole table.
  template <class Sample>
  void read_column(std::size_t column, std::size_t first, std::span<Sample> to) const {
    const Spool::Plan plan{picked_.size(), rows_, sizeof(Sample),
                           std::max<std::size_t>(derived_batch / picked_.size(), 256)};
    const auto [place, end] = std::ranges::equal_range(picked_, column);
    if (picked_.size() == 1 || place == end || !Spool::has_room(plan.bytes()))
      return decode({&column, 1}, first, to);
    const auto decode_block = [this](std::size_t row, std::size_t count, auto bytes) {
      decode(picked_, row,
             std::span(reinterpret_cast<Sample*>(bytes.data()), count * picked_.size()));
    };
    const auto make = [&] { return std::make_shared<Spool>(path_, plan, decode_block); };
    spools_.get<Spool>(sizeof(Sample), plan.bytes(), make)
        ->read(static_cast<std::size_t>(place - picked_.begin()), first,
               std::as_writable_bytes(to));
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    for (const auto& [signal, sample, to] : parts) {
      std::size_t first = recording_of(signal).first + sample;
      if (is_reversed_) first = rows_ - first - to.size();
      read_column(column_of(signal), first, to);
      const auto missing = std::ranges::find_if(to, [](Sample x) { return std::isnan(x); });
      if (missing != to.end() && !allows_missing_) {
        refuse_data("{}:{}: the value{} is NaN or missing{}{}", path_,
                    line_of(first + static_cast<std::size_t>(missing - to.begin())),
                    is_transposed ? " in " + head_.describe(column_of(signal)) : "", advice_,
                    picked_.size() > 1 ? "; `channels` picks other columns" : "");
      }
      if (is_reversed_) std::ranges::reverse(to);
    }
  }

  std::string path_;
  TableHead head_;
  std::string advice_;
  bool allows_missing_ = true;
  bool counts_empty_lines_ = false;
  bool is_reversed_ = false;
  std::size_t rows_ = 0;
  /// The last one is at the file's end.
  std::vector<Mark> marks_;
  /// The columns that are signals, and those of them that are wanted.
  std::vector<std::size_t> columns_, picked_;
  std::vector<Recording> recordings_;
  std::string rate_source_;
  Recent spools_;
};

}  // namespace

std::unique_ptr<Reader> read_columns(const detail::File& file, TableHead head,
                                     const Inputs& inputs) {
  return std::make_unique<ColumnsReader>(file, std::move(head), inputs);
}

LogClock read_log_clock(const std::filesystem::path& path, const Inputs& inputs) {
  const detail::File file(path);
  LogClock clock;
  const ColumnsReader reader(file, find_table_head(file, {LabelColumns(inputs), inputs.skip_rows}),
                             inputs, &clock);
  return clock;
}

}  // namespace planeflow::datasets
