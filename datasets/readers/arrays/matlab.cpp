// A MATLAB file of versions 4 to 7. Version 7.3 is HDF5. matio is not used: it searches the file
// from its start for each variable, loads a compressed one whole, and fails on MATLAB's objects.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "readers/arrays/matlab_stream.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/reader.hpp"
#include "readers/recent.hpp"
#include "readers/sniff.hpp"
#include "readers/spool.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t mat_header_bytes = 128;
constexpr std::size_t mat_tag_bytes = 8;
constexpr std::size_t mat_matrix = 14;
constexpr std::size_t mat_compressed = 15;

/// Gives the bytes of one of a file's variables, from any position and to any thread.
class MatBytes {
 public:
  MatBytes(Location path, const MatExtent& extent) : path_(std::move(path)), extent_(extent) {}

  /// Says that an array ends at this position. Only while the variable is listed.
  void include(std::size_t end) { size_ = std::max(size_, end); }

  [[nodiscard]] ReadBytes open(std::size_t start) const {
    if (!extent_.is_compressed) return bytes_of_file(path_, extent_.begin + start);
    const Spool::Plan plan{1, size_, 1, detail::MiB, true};
    const auto spool = inflated_.get<Spool>(0, size_, [&] {
      auto whole = std::make_shared<Spool>(path_, plan, inflater());
      // No sample is given out before the checksum at the end has been compared.
      std::byte last{};
      whole->read(0, size_ - 1, {&last, 1});
      return whole;
    });
    return [spool, start](std::size_t offset, std::span<std::byte> to) {
      spool->read(0, start + offset, to);
    };
  }

 private:
  [[nodiscard]] Spool::Decode inflater() const {
    return [stream = std::make_shared<MatStream>(std::make_shared<OpenFile>(path_), extent_),
            size = size_](std::size_t first, std::size_t count, std::span<std::byte> to) {
      stream->read(to);
      if (first + count == size) stream->finish();
    };
  }

  Location path_;
  MatExtent extent_;
  std::size_t size_ = 0;
  Recent inflated_;
};

/// The real or the imaginary parts of an array. MATLAB may store them in a narrower type.
struct MatPart {
  std::size_t position = 0;
  SampleFormat format{};
};

ReadBox interleaved(ReadBox real, ReadBox imaginary) {
  return [parts = std::array{std::move(real), std::move(imaginary)}](const ArrayBox& box,
                                                                     Samples samples) {
    auto* const to = reinterpret_cast<float*>(std::get<2>(samples).data());
    std::vector<float> numbers(box.size());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      parts.at(part)(box, std::span(numbers));
      for (std::size_t i = 0; i < numbers.size(); ++i) to[2 * i + part] = numbers[i];
    }
  };
}

/// `type` is that of the array's class. It has one part, or two if it is complex.
std::function<StoredArray()> mat_array(const std::shared_ptr<const MatBytes>& bytes,
                                       const std::vector<std::size_t>& shape, DType type,
                                       const std::vector<MatPart>& parts) {
  return [=] {
    const auto array_of = [&](const MatPart& part) {
      return plain_array(shape, true, part.format,
                         [bytes, start = part.position] { return bytes->open(start); });
    };
    StoredArray array = array_of(parts.front());
    array.type = type;
    if (parts.size() == 2) {
      array.type = dtype_of<std::complex<float>>;
      array.open = [real = array.open, imaginary = array_of(parts.back()).open] {
        return interleaved(real(), imaginary());
      };
    }
    return array;
  };
}

/// At most SIZE_MAX.
std::size_t mat_count(const std::vector<std::size_t>& shape, std::size_t count = 1) {
  if (std::ranges::count(shape, 0U) > 0) return 0;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) return SIZE_MAX;
  }
  return count;
}

/// Lists the arrays within one variable of versions 5 to 7. An element is a tag with a type and a
/// size, and then its contents. A matrix is an element that holds others.
class MatWalk {
 public:
  MatWalk(const std::shared_ptr<const OpenFile>& file, const MatExtent& extent, bool big_endian,
          std::vector<Variable>& all)
      : stream_(file, extent),
        bytes_(std::make_shared<MatBytes>(file->location(), extent)),
        most_bytes_((extent.end - extent.begin) * (extent.is_compressed ? most_inflation : 1)),
        big_endian_(big_endian),
        all_(&all) {}

  /// A variable's name is in its matrix, and a member gets its name from what holds it.
  void visit(const std::string& member_name = {}, const std::string& holder = {},
             std::size_t depth = 0) {
    enum Class : std::size_t { cell = 1, structure, object, text, sparse, function = 16, opaque };
    constexpr std::size_t deepest = 64;
    if (all_->size() >= most_variables || depth > deepest)
      stream_.refuse("it passes the limit of 1000000 variables, or of 64 levels");
    const Element matrix = next();
    if (matrix.type != mat_matrix) stream_.refuse("a variable is no matrix");
    if (matrix.bytes == 0) return all_->push_back({member_name, {0}, "empty"});
    // Some writers get a matrix's own size wrong, so it counts only for what is not looked into.
    const std::size_t end = std::exchange(next_, matrix.position);
    const std::size_t flags = number_at(contents(), 0, 4, big_endian_);
    const std::size_t kind = flags & 0xffU;
    Variable variable{.name = member_name, .holder = holder};
    if (kind != opaque) variable.shape = shape();
    if (const std::string own = contents(); depth == 0) variable.name = own;
    // MATLAB keeps the contents of objects in a variable without a name.
    if (variable.name.empty()) return;
    const bool is_empty = mat_count(variable.shape) == 0;
    if (kind == cell && !is_empty) return visit_cell(variable, depth);
    if (kind == structure) return visit_struct(variable, depth);
    if (kind > sparse && kind < function) return add_numbers(std::move(variable), flags);
    if (kind == opaque) next();
    if (kind == opaque || kind == object) {
      mark_as_object(variable, contents());
    } else {
      variable.other = kind == text     ? "text"
                       : kind == sparse ? "sparse"
                       : is_empty       ? "empty"
                                        : "a function";
    }
    if (kind == text && !is_empty) {
      next();
    } else {
      next_ = end;
    }
    all_->push_back(std::move(variable));
  }

 private:
  struct Element {
    std::size_t type = 0;
    std::size_t bytes = 0;
    /// Of the contents.
    std::size_t position = 0;
  };

  /// Leaves the stream at the element's contents.
  Element next() {
    stream_.skip_to(next_);
    const std::size_t head = number_at(stream_.read(4), 0, 4, big_endian_);
    next_ += mat_tag_bytes;
    // Up to four bytes may lie in the tag itself.
    if (head >> 16U > 4) stream_.refuse("an element has an unknown type");
    if (head >> 16U > 0) return {head & 0xffffU, head >> 16U, stream_.position()};
    const std::size_t bytes = number_at(stream_.read(4), 0, 4, big_endian_);
    next_ += detail::round_up(bytes, mat_tag_bytes);
    return {head, bytes, stream_.position()};
  }

  /// Of the next element, which holds names or sizes.
  std::string contents(std::size_t most = 4 * detail::KiB) {
    const std::size_t bytes = next().bytes;
    if (bytes > std::min(most, most_bytes_)) stream_.refuse("a name or a shape is too long");
    return stream_.read(bytes);
  }

  std::vector<std::size_t> shape() {
    const std::string sizes = contents();
    std::vector<std::size_t> extents;
    for (std::size_t at = 0; at < sizes.size(); at += 4)
      extents.push_back(number_at(sizes, at, 4, big_endian_));
    return extents;
  }

  void visit_cell(const Variable& cell, std::size_t depth) {
    for (std::size_t number = 1; number <= mat_count(cell.shape); ++number)
      visit(fmt::format("{}{{{}}}", cell.name, number), cell.holder, depth + 1);
  }

  void visit_struct(const Variable& structure, std::size_t depth) {
    const std::size_t width = number_at(contents(), 0, 4, big_endian_);
    const std::string names = contents(64 * most_variables);
    const std::size_t count = mat_count(structure.shape);
    if (width == 0 || width > 256 || names.size() < width || count == 0)
      return all_->push_back({structure.name, structure.shape, "empty"});
    for (std::size_t number = 1; number <= count; ++number) {
      const std::string holder =
          count == 1 ? structure.name + '.' : fmt::format("{}({}).", structure.name, number);
      for (std::size_t at = 0; at + width <= names.size(); at += width) {
        const std::string_view field = std::string_view(names).substr(at, width);
        visit(holder + std::string(field.substr(0, field.find('\0'))), holder, depth + 1);
      }
    }
  }

  void add_numbers(Variable variable, std::size_t flags) {
    using Kind = DType::Kind;
    constexpr std::size_t is_complex = 0x800;
    constexpr std::size_t is_logical = 0x200;
    constexpr auto integers = [](std::size_t index) {
      return DType{index % 2 == 0 ? Kind::signed_integer : Kind::unsigned_integer,
                   std::size_t{1} << index / 2};
    };
    std::vector<MatPart> parts((flags & is_complex) != 0 ? 2 : 1);
    for (MatPart& part : parts) {
      const Element numbers = next();
      const std::size_t code = numbers.type;
      part = {numbers.position, {{Kind::opaque, 1}, big_endian_}};
      if (code >= 1 && code <= 6) part.format.dtype = integers(code - 1);
      if (code == 12 || code == 13) part.format.dtype = integers(code - 6);
      if (code == 7 || code == 9) part.format.dtype = {Kind::floating, code == 7 ? 4U : 8U};
      const std::size_t bytes = mat_count(variable.shape, part.format.dtype.bytes);
      if (bytes > numbers.bytes || numbers.position + bytes > most_bytes_ ||
          (bytes > 0 && part.format.dtype.kind == Kind::opaque))
        stream_.refuse(variable.name + " claims more numbers than it holds");
      bytes_->include(numbers.position + bytes);
    }
    const std::size_t kind = flags & 0xffU;
    DType type = kind < 8 ? DType{Kind::floating, kind == 6 ? 8U : 4U} : integers(kind - 8);
    if ((flags & is_logical) != 0) type = dtype_of<bool>;
    variable.array = mat_array(bytes_, variable.shape, type, parts);
    all_->push_back(std::move(variable));
  }

  MatStream stream_;
  std::shared_ptr<MatBytes> bytes_;
  /// The most that the variable can hold.
  std::size_t most_bytes_;
  bool big_endian_;
  std::vector<Variable>* all_;
  /// Where the next element's tag lies.
  std::size_t next_ = 0;
};

void require_mat_end(const OpenFile& file, std::size_t end, std::size_t size) {
  if (end <= size) return;
  refuse_data("cannot read {}: it is cut short: a variable ends at byte {}, and it has {}",
              file.name().string(), end, size);
}

/// In version 4, each variable is a matrix of doubles after five numbers and a name.
std::vector<Variable> version_4_variables(const OpenFile& file) {
  constexpr std::size_t head_bytes = 20;
  constexpr std::array types{dtype_of<double>,        dtype_of<float>,
                             dtype_of<std::int32_t>,  dtype_of<std::int16_t>,
                             dtype_of<std::uint16_t>, dtype_of<std::uint8_t>};
  const std::size_t size = file.size();
  const auto bytes = std::make_shared<const MatBytes>(file.location(), MatExtent{0, size});
  std::vector<Variable> all;
  for (std::size_t at = 0; at < size;) {
    const std::string head = bytes_at(file, at, head_bytes);
    const bool big_endian = number_at(head, 0, 4) >= 1000;
    const auto field = [&](std::size_t index) { return number_at(head, 4 * index, 4, big_endian); };
    // Its digits are the byte order, 0, the type, and 1 for text or 2 for a sparse matrix.
    const std::size_t code = field(0) - (big_endian ? 1000 : 0);
    if (head.size() < head_bytes || code / 10 >= types.size() || code % 10 > 2 || field(3) > 1 ||
        field(4) < 2 || field(4) > 4 * detail::KiB) {
      if (at == 0) throw UnrelatedFile(file.name().string() + " is not a MATLAB file");
      refuse_data("cannot read {}: it is damaged at byte {}", file.name().string(), at);
    }
    if (all.size() == most_variables)
      refuse_data("{} passes the limit of {} variables", file.name().string(), most_variables);
    const std::string name = bytes_at(file, at + head_bytes, field(4));
    Variable& added =
        all.emplace_back(Variable{name.substr(0, name.find('\0')), {field(1), field(2)}});
    at += head_bytes + field(4);
    std::vector<MatPart> parts(1 + field(3));
    for (MatPart& part : parts) {
      part = {at, {types.at(code / 10), big_endian}};
      at += std::min(mat_count(added.shape, part.format.dtype.bytes), SIZE_MAX / 4);
      require_mat_end(file, at, size);
    }
    if (code % 10 == 0) added.array = mat_array(bytes, added.shape, dtype_of<double>, parts);
    if (code % 10 != 0) added.other = code % 10 == 1 ? "text" : "sparse";
  }
  return all;
}

}  // namespace

void mark_as_object(Variable& variable, const std::string& matlab_class) {
  variable.other = fmt::format("a MATLAB {}", matlab_class.empty() ? "object" : matlab_class);
  constexpr std::array<std::string_view, 6> classes_of_tables{
      "table", "timetable", "timeseries", "tscollection", "dataset", "iddata"};
  if (std::ranges::count(classes_of_tables, matlab_class) > 0)
    variable.role = Variable::Role::table;
}

std::vector<Variable> matlab_variables(const Location& path) {
  const auto file = std::make_shared<const OpenFile>(path);
  const std::string order = bytes_at(*file, mat_header_bytes - 2, 2);
  // The later versions start with text, and version 4 with a small number.
  if (bytes_at(*file, 0, 4).find('\0') != std::string::npos) return version_4_variables(*file);
  if (order != "IM" && order != "MI") throw UnrelatedFile(path.string() + " is not a MATLAB file");
  const bool big_endian = order == "MI";
  const std::size_t size = file->size();
  std::vector<Variable> all;
  for (std::size_t at = mat_header_bytes; at + mat_tag_bytes <= size;) {
    const std::string tag = bytes_at(*file, at, mat_tag_bytes);
    const std::size_t type = number_at(tag, 0, 4, big_endian);
    const std::size_t end = at + mat_tag_bytes + number_at(tag, 4, 4, big_endian);
    require_mat_end(*file, end, size);
    // Padding at the file's end.
    if (type == 0 && bytes_at(*file, at, detail::MiB).find_first_not_of('\0') == std::string::npos)
      break;
    const bool is_compressed = type == mat_compressed;
    MatWalk(file, {at + (is_compressed ? mat_tag_bytes : 0), end, is_compressed}, big_endian, all)
        .visit();
    at = end;
  }
  return all;
}

}  // namespace planeflow::datasets
