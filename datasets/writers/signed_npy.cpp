#include "writers/signed_npy.hpp"

#include <planeflow/detail/npy_header.hpp>
#include <planeflow/error.hpp>

namespace planeflow::datasets {
namespace {

/// NumPy ends the dictionary with "), }". A header of up to four axes has room for the difference.
constexpr std::string_view npy_signature = "),       }";

}  // namespace

void write_signed_header(const detail::File& file, DType dtype,
                         const std::vector<std::size_t>& shape) {
  std::string header = detail::make_npy_header(dtype, shape);
  header.replace(header.rfind(')'), npy_signature.size(), npy_signature);
  file.write(0, std::as_bytes(std::span(header)));
}

bool has_signed_header(std::string_view start) {
  return start.starts_with("\x93NUMPY") && start.find(npy_signature) < start.find('\n', 10);
}

std::vector<std::size_t> stored_shape(const std::filesystem::path& path) {
  try {
    return detail::read_npy_header(detail::File(path)).shape;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace planeflow::datasets
