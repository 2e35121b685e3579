#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/dtype.hpp>

namespace planeflow::detail {

struct NpyHeader {
  DType type;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
  /// Where the elements start in the file.
  std::size_t data_offset = 0;

  /// Throws if the product overflows.
  [[nodiscard]] std::size_t data_bytes() const;
};

/// Reads the header's Python dictionary. Throws `std::invalid_argument` with the cause, unless it
/// describes an array of numbers.
NpyHeader parse_npy_dictionary(std::string_view text);

/// Reads any version's header, and checks that the file holds what it promises.
NpyHeader read_npy_header(const Bytes& file, const std::filesystem::path& name);
inline NpyHeader read_npy_header(const File& file) { return read_npy_header(file, file.name()); }

/// All bytes before the elements of a little-endian array in C order.
std::string make_npy_header(DType type, const std::vector<std::size_t>& shape);

}  // namespace planeflow::detail
