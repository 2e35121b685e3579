// A MATLAB file of versions 4 to 7. Version 7.3 is HDF5.

#include <matio.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <utility>

#include "library.hpp"
#include "readers/arrays/matlab_elements.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/reader.hpp"
#include "readers/recent.hpp"
#include "refuse.hpp"

#define MATIO(name) PLANEFLOW_FROM(matio_library(), name)

namespace planeflow::datasets {
namespace {

const Library& matio_library(const std::filesystem::path& user = {}) {
  static const Library library(PLANEFLOW_MATIO_FILE, PLANEFLOW_MATIO_PACKAGE, user);
  return library;
}

/// matio tells of many failures only through its log, which it would otherwise print.
thread_local std::string matio_complaint;

void note_complaint(int level, char* message) {
  const bool is_failure = level == MATIO_LOG_LEVEL_ERROR || level == (MATIO_LOG_LEVEL_CRITICAL);
  if (is_failure && matio_complaint.empty()) matio_complaint = message;
}

using MatVariable = std::shared_ptr<matvar_t>;

/// An open file, for one thread. matio shares nothing between the files of these versions.
class MatFile {
 public:
  explicit MatFile(std::filesystem::path path) : path_(std::move(path)) {
    matio_library(path_);
    [[maybe_unused]] static const int once = MATIO(Mat_LogInitFunc)("planeflow", note_complaint);
    file_ = MATIO(Mat_Open)(path_.c_str(), MAT_ACC_RDONLY);
    matio_complaint.clear();
    if (file_ != nullptr) return;
    // This gives the system's own words for a file that cannot be opened at all.
    const detail::File readable(path_);
    throw UnrelatedFile(fmt::format("{} is not a MATLAB file", path_.string()));
  }
  MatFile(const MatFile&) = delete;
  MatFile& operator=(const MatFile&) = delete;
  ~MatFile() { MATIO(Mat_Close)(file_); }

  [[nodiscard]] bool is_version_4() const { return MATIO(Mat_GetVersion)(file_) == MAT_FT_MAT4; }
  /// Without the elements. Null after the last.
  MatVariable next() { return own(MATIO(Mat_VarReadNextInfo)(file_), true); }
  MatVariable describe(const std::string& name) {
    return own(MATIO(Mat_VarReadInfo)(file_, name.c_str()));
  }
  MatVariable load(const std::string& name) { return own(MATIO(Mat_VarRead)(file_, name.c_str())); }

  /// In the type of the variable's class, whatever type they are stored in.
  void read(matvar_t& variable, std::size_t first, std::size_t count, void* to) {
    check(MATIO(Mat_VarReadDataLinear)(file_, &variable, to, static_cast<int>(first), 1,
                                       static_cast<int>(count)) == 0);
  }

 private:
  MatVariable own(matvar_t* variable, bool may_be_null = false) {
    MatVariable owned(variable, MATIO(Mat_VarFree));
    check(variable != nullptr || may_be_null);
    return owned;
  }

  void check(bool succeeded) const {
    const std::string cause = std::exchange(matio_complaint, {});
    if (succeeded && cause.empty()) return;
    refuse_data("cannot read {}: it is damaged{}", path_.string(),
                cause.empty() ? "" : " (" + cause + ")");
  }

  std::filesystem::path path_;
  mat_t* file_;
};

std::optional<DType> type_of_class(matio_classes kind) {
  constexpr std::array types{dtype_of<double>,       dtype_of<float>,
                             dtype_of<std::int8_t>,  dtype_of<std::uint8_t>,
                             dtype_of<std::int16_t>, dtype_of<std::uint16_t>,
                             dtype_of<std::int32_t>, dtype_of<std::uint32_t>,
                             dtype_of<std::int64_t>, dtype_of<std::uint64_t>};
  if (kind < MAT_C_DOUBLE || kind > MAT_C_UINT64) return std::nullopt;
  return types.at(kind - MAT_C_DOUBLE);
}

/// Empty unless it holds real numbers, or complex ones of floating point.
std::optional<DType> type_of(const matvar_t& variable) {
  const std::optional<DType> type = type_of_class(variable.class_type);
  if (!type || variable.isComplex == 0) return type;
  if (type->kind != DType::Kind::floating) return std::nullopt;
  return DType{DType::Kind::complex, 2 * type->bytes};
}

/// matio keeps the real parts apart from the imaginary ones. `size` is that of one part.
void interleave(const mat_complex_split_t& parts, std::size_t size, std::size_t offset,
                std::span<std::byte> to) {
  for (std::size_t at = 0; at < to.size(); at += size) {
    const std::size_t number = (offset + at) / size;
    const auto* from = static_cast<const std::byte*>(number % 2 == 0 ? parts.Re : parts.Im);
    std::memcpy(&to[at], from + number / 2 * size, size);
  }
}

std::vector<std::size_t> shape_of(const matvar_t& variable) {
  if (variable.dims == nullptr) return {0};
  return {variable.dims, variable.dims + variable.rank};
}

/// At most SIZE_MAX.
std::size_t element_count(const matvar_t& variable) {
  std::size_t count = 1;
  for (const std::size_t extent : shape_of(variable)) {
    if (__builtin_mul_overflow(count, extent, &count)) return SIZE_MAX;
  }
  return count;
}

/// A struct's fields, element by element, or a cell's contents. Some may be null.
std::span<matvar_t* const> members_of(matvar_t& variable) {
  const bool is_struct = variable.class_type == MAT_C_STRUCT;
  if (variable.data == nullptr || (!is_struct && variable.class_type != MAT_C_CELL)) return {};
  return {static_cast<matvar_t* const*>(variable.data), variable.nbytes / sizeof(matvar_t*)};
}

/// Where an array lies: within which of the file's variables, and through which members.
struct MatPlace {
  std::string variable;
  std::size_t number = 0;
  std::vector<std::size_t> members{};
};

class MatlabFile {
 public:
  MatlabFile(const detail::File& file, bool is_version_4)
      : path_(file.name()), bytes_(file.size()) {
    if (!is_version_4) offsets_ = matlab_offsets(file);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// For a variable of its own that is not compressed.
  [[nodiscard]] ReadBytes open_in_parts(const MatPlace& place, DType type,
                                        std::size_t count) const {
    require_sound(place);
    const auto file = std::make_shared<MatFile>(path_);
    const MatVariable variable = file->describe(place.variable);
    require_same(variable.get(), type, count);
    return [=](std::size_t offset, std::span<std::byte> to) {
      file->read(*variable, offset / type.bytes, to.size() / type.bytes, to.data());
    };
  }

  /// matio inflates from the start for each part, so the whole variable is loaded and kept.
  [[nodiscard]] ReadBytes open_whole(const MatPlace& place, DType type, std::size_t count,
                                     std::size_t whole_bytes) const {
    const MatVariable whole = recent_.get<matvar_t>(place.number, whole_bytes, [&] {
      require_sound(place);
      return MatFile(path_).load(place.variable);
    });
    matvar_t* variable = whole.get();
    for (const std::size_t member : place.members) {
      const auto members = variable != nullptr ? members_of(*variable) : std::span<matvar_t*>();
      variable = member < members.size() ? members[member] : nullptr;
    }
    require_same(variable, type, count);
    const std::size_t size = type.bytes / (variable->isComplex != 0 ? 2 : 1);
    if (variable->data == nullptr || variable->nbytes != count * size)
      refuse_data("cannot read {}: {} is damaged", path_.string(), place.variable);
    if (variable->isComplex != 0) {
      return
          [whole, size, parts = *static_cast<const mat_complex_split_t*>(variable->data)](
              std::size_t offset, std::span<std::byte> to) { interleave(parts, size, offset, to); };
    }
    return [whole, data = static_cast<const std::byte*>(variable->data)](std::size_t offset,
                                                                         std::span<std::byte> to) {
      std::memcpy(to.data(), data + offset, to.size());
    };
  }

 private:
  void require_sound(const MatPlace& place) const {
    if (place.number < offsets_.size())
      require_sound_variable(detail::File(path_), offsets_[place.number]);
  }

  void require_same(const matvar_t* variable, DType type, std::size_t count) const {
    if (variable == nullptr || type_of(*variable) != type || element_count(*variable) != count)
      refuse_data("{} has changed during the run", path_.string());
  }

  std::filesystem::path path_;
  std::size_t bytes_;
  std::vector<std::size_t> offsets_;
  Recent recent_;
};

/// Lists the arrays within one of a file's variables.
struct MatWalk {
  void visit(matvar_t& variable, const std::string& name) {
    if (all.size() == most_variables)
      refuse_data("{} passes the limit of {} variables", file->path().string(), most_variables);
    const auto members = members_of(variable);
    if (members.empty()) return add(variable, name);
    const bool is_struct = variable.class_type == MAT_C_STRUCT;
    const std::size_t fields = is_struct ? MATIO(Mat_VarGetNumberOfFields)(&variable) : 1;
    char* const* names = is_struct ? MATIO(Mat_VarGetStructFieldnames)(&variable) : nullptr;
    if (is_struct && (fields == 0 || names == nullptr)) return add(variable, name);
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (members[index] == nullptr) continue;
      const std::size_t number = index / fields + 1;
      const std::string element = members.size() == fields ? "" : fmt::format("({})", number);
      place.members.push_back(index);
      visit(*members[index], is_struct
                                 ? fmt::format("{}{}.{}", name, element, names[index % fields])
                                 : fmt::format("{}{{{}}}", name, number));
      place.members.pop_back();
    }
  }

  void add(const matvar_t& variable, const std::string& name) {
    const std::optional<DType> type = type_of(variable);
    Variable& added = all.emplace_back(Variable{name, shape_of(variable)});
    if (!type) {
      added.other = type_of_class(variable.class_type)    ? "complex integers"
                    : variable.class_type == MAT_C_CHAR   ? "text"
                    : variable.class_type == MAT_C_SPARSE ? "sparse"
                    : element_count(variable) == 0        ? "empty"
                                                          : "an object";
      return;
    }
    // A double may be stored in one byte.
    const std::size_t count = element_count(variable);
    if (count > file->bytes() * (is_compressed ? most_inflation : 1)) {
      refuse_data("cannot read {}: {} claims more numbers than the file can hold",
                  file->path().string(), name);
    }
    *whole_bytes += count * type->bytes;
    const bool in_parts = place.members.empty() && !is_compressed && variable.isComplex == 0 &&
                          count <= INT_MAX && count * type->bytes > Recent::largest_small;
    const auto open = [=, from = file, at = place, bytes = whole_bytes] {
      return in_parts ? from->open_in_parts(at, *type, count)
                      : from->open_whole(at, *type, count, *bytes);
    };
    added.array = [=, shape = added.shape](std::vector<std::string>& /*warnings*/) {
      return plain_array(shape, true, {*type}, open);
    };
  }

  std::shared_ptr<const MatlabFile> file;
  std::vector<Variable>& all;
  MatPlace place;
  bool is_compressed;
  /// Of all arrays in the variable. It is known only when the walk has ended.
  std::shared_ptr<std::size_t> whole_bytes = std::make_shared<std::size_t>();
};

}  // namespace

std::vector<Variable> matlab_variables(const std::filesystem::path& path) {
  MatFile opened(path);
  const auto file = std::make_shared<const MatlabFile>(detail::File(path), opened.is_version_4());
  std::vector<Variable> all;
  for (std::size_t number = 0; const MatVariable variable = opened.next(); ++number) {
    // MATLAB keeps the contents of objects in a variable without a name.
    if (variable->name == nullptr || *variable->name == '\0') continue;
    const bool is_compressed = variable->compression != MAT_COMPRESSION_NONE;
    MatWalk{file, all, {variable->name, number}, is_compressed}.visit(*variable, variable->name);
  }
  return all;
}

}  // namespace planeflow::datasets
