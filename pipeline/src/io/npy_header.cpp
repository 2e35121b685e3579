#include <planeflow/detail/npy_header.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <stdexcept>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// In the order of `DType::Kind`.
constexpr std::string_view kind_letters = "biufcV";
constexpr std::size_t longest_header = MiB;
constexpr std::size_t most_axes = 64;
constexpr std::size_t data_alignment = 64;

[[noreturn]] void refuse_header(const std::string& cause) { throw std::invalid_argument(cause); }

/// The little of Python's literal syntax that a header uses.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_header(fmt::format("its header is damaged: {} is missing", token));
  }

  std::string_view string() {
    accept("u");
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  std::size_t number() {
    accept("");
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{})
      refuse_header("its header is damaged: the shape holds something impossible");
    rest_ = {end, rest_.end()};
    // Python 2's mark of a long integer.
    accept("L");
    return value;
  }

  /// Calls `entry` for each entry of a list, whose last comma is optional.
  template <class Entry>
  void list(std::string_view open, std::string_view close, const Entry& entry) {
    expect(open);
    while (!accept(close)) {
      entry();
      if (accept(",")) continue;
      expect(close);
      break;
    }
  }

 private:
  std::string_view rest_;
};

void parse_type(Scanner& scanner, NpyHeader& header) {
  if (scanner.accept("["))
    refuse_header("it holds records with named fields; save one field instead");
  std::string_view text = scanner.string();
  const std::string_view whole = text.substr(0, 20);
  header.big_endian = text.starts_with('>');
  if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
  if (text.starts_with('O'))
    refuse_header("it holds pickled Python objects; save a numeric array instead");
  constexpr std::array<std::string_view, 15> known{"f2", "f4", "f8", "f16", "i1", "i2", "i4", "i8",
                                                   "u1", "u2", "u4", "u8",  "b1", "c8", "c16"};
  if (std::ranges::find(known, text) == known.end()) {
    refuse_header(fmt::format(
        "its elements, of type '{}', are not real numbers, complex64 or complex128", whole));
  }
  header.type = {static_cast<DType::Kind>(kind_letters.find(text.front())),
                 Scanner(text.substr(1)).number()};
}

NpyHeader parse_file(const Bytes& file) {
  const std::size_t size = file.size();
  const auto read = [&](std::size_t offset, std::size_t bytes) {
    if (offset + bytes > size) refuse_header("it is cut short within its header");
    std::string text(bytes, '\0');
    file.read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  };
  if (size == 0) refuse_header("it is empty");
  const std::string start = read(0, std::min(size, magic.size()));
  if (start.starts_with("PK"))
    refuse_header("it is a zip archive, such as .npz; save with numpy.save");
  if (start != magic) refuse_header("it is not a .npy file");
  const int version = static_cast<unsigned char>(read(magic.size(), 1).front());
  if (version < 1 || version > 3)
    refuse_header(fmt::format("its format version {} is unknown", version));

  const std::string field = read(magic.size() + 2, version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (auto byte = field.rbegin(); byte != field.rend(); ++byte) {
    length = length << 8U | static_cast<unsigned char>(*byte);
  }
  if (length > longest_header) refuse_header("its header is damaged: it is longer than 1 MiB");
  const std::size_t text_offset = magic.size() + 2 + field.size();
  NpyHeader header = parse_npy_dictionary(read(text_offset, length));
  header.data_offset = text_offset + length;
  if (header.data_bytes() > size - header.data_offset) {
    refuse_header(fmt::format("it is cut short: shape ({}) needs {} bytes, and it holds {}",
                              fmt::join(header.shape, ", "), header.data_bytes(),
                              size - header.data_offset));
  }
  return header;
}

}  // namespace

std::size_t NpyHeader::data_bytes() const {
  // An empty axis does not excuse the others: readers multiply them in any order.
  std::size_t bytes = type.bytes;
  for (const std::size_t axis : shape)
    bytes = checked_product(bytes, std::max<std::size_t>(axis, 1));
  return std::ranges::find(shape, 0) == shape.end() ? bytes : 0;
}

NpyHeader parse_npy_dictionary(std::string_view text) {
  NpyHeader header;
  Scanner scanner(text);
  std::set<std::string_view> seen;
  scanner.list("{", "}", [&] {
    const std::string_view key = scanner.string();
    scanner.expect(":");
    if (!seen.insert(key).second) refuse_header("its header is damaged: a key comes twice");
    if (key == "descr") {
      parse_type(scanner, header);
    } else if (key == "fortran_order") {
      header.fortran_order = scanner.accept("True");
      if (!header.fortran_order) scanner.expect("False");
    } else if (key == "shape") {
      scanner.list("(", ")", [&] { header.shape.push_back(scanner.number()); });
    } else {
      refuse_header("its header is damaged: it has an unknown key");
    }
  });
  if (seen.size() != 3) refuse_header("its header lacks descr, fortran_order or shape");
  if (header.shape.size() > most_axes) refuse_header(fmt::format("it has over {} axes", most_axes));
  try {
    static_cast<void>(header.data_bytes());
  } catch (const Error&) {
    refuse_header(fmt::format("its shape ({}) is impossibly large", fmt::join(header.shape, ", ")));
  }
  return header;
}

NpyHeader read_npy_header(const Bytes& file, const std::filesystem::path& name) {
  try {
    return parse_file(file);
  } catch (const std::invalid_argument& error) {
    throw Error(Error::Kind::invalid_data,
                fmt::format("cannot read {}: {}", name.string(), error.what()));
  }
}

std::string make_npy_header(DType type, const std::vector<std::size_t>& shape) {
  if (shape.empty() || shape.size() > most_axes) {
    throw Error(Error::Kind::invalid_argument,
                fmt::format("a .npy output has 1 to {} axes, not {}", most_axes, shape.size()));
  }
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  type.bytes == 1 ? '|' : '<', kind_letters.at(static_cast<std::size_t>(type.kind)),
                  type.bytes, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const std::size_t prefix = magic.size() + 4;
  text.resize(round_up(prefix + text.size() + 1, data_alignment) - prefix - 1, ' ');
  text += '\n';
  return fmt::format("{}{}{}{}{}{}", magic, '\1', '\0', static_cast<char>(text.size() & 0xffU),
                     static_cast<char>(text.size() >> 8U), text);
}

}  // namespace planeflow::detail
