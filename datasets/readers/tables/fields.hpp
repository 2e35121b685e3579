#pragma once

// The lines, fields and numbers of a text table.

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

using Fields = std::vector<std::string_view>;

struct Line {
  std::string_view text;
  /// In the file, and from 1 at the first line that is read.
  std::size_t offset = 0, number = 0;
};

/// Calls `visit` on each line from byte `begin` to `end`, until it returns false. A line ends at
/// LF, CRLF or CR. A byte-order mark at the file's start is no part of it.
void for_each_line(const OpenFile& file, std::size_t begin, std::size_t end,
                   const std::function<bool(const Line&)>& visit);

/// Those of tab, semicolon and comma that the line has outside quotes, in this order; else a space,
/// which stands for any run of blanks.
std::string separators_of(std::string_view line);

/// Without the blanks and quotes around each, and without empty ones at the end. A quote inside a
/// field stays doubled. Returns the number of cells, in which those empty ones count.
std::size_t split(std::string_view line, char separator, Fields& fields);

/// Splits a line that has nothing but plain numbers, such as -1.5e3, and single separators. Returns
/// false for any other. It is several times as fast as `split` and `parse_value`.
bool split_plain(std::string_view line, char separator, Fields& fields);

/// In lower case, with one underscore between the words: "Start (s)" gives "start_s".
std::string plain_name(std::string_view cell);

/// Whether `words` has this one between its spaces.
bool is_among(std::string_view word, std::string_view words);
/// Of any script, but not a symbol such as a currency sign.
bool has_letter(std::string_view text);
/// Whether a digit comes before any letter, as in "$1.50" or "12 V".
bool starts_with_digit(std::string_view text);

/// A field as text, with each doubled quote single.
std::string unquoted(std::string_view field);

/// Whether a quoted text goes on over the line's end.
bool has_open_quote(const Fields& fields);

/// The last point or comma is the decimal mark, and the other of the two may separate thousands. A
/// missing value (empty, NaN, NA, n/a, null, ?) gives NaN.
std::optional<double> parse_value(std::string_view field);
/// Whether it is a value that is not missing.
bool is_number(std::string_view field);

/// Tells "1,5" for one and a half from "1,500" for fifteen hundred, over a whole file.
class DecimalMarks {
 public:
  /// `field` is a value.
  void see(std::string_view field, std::size_t line);
  /// Takes over what has been seen in another column.
  void add(const DecimalMarks& other);
  [[nodiscard]] bool has_any() const { return has_point_ || comma_line_ > 0; }
  /// Throws if nothing has shown what the commas mean.
  void check(const std::string& file) const;

 private:
  std::size_t comma_line_ = 0;
  std::string example_;
  bool has_point_ = false, proven_ = false;
};

}  // namespace planeflow::datasets
