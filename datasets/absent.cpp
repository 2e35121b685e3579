// What stands in for the code of each library that the build did not find.

#include "library.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/audio/audio_decoder.hpp"
#include "refuse.hpp"
#include "writers/hdf5_frame.hpp"
#include "writers/zarr/compression.hpp"

namespace planeflow::datasets {
namespace {

[[noreturn, maybe_unused]] void refuse_without(const char* package,
                                               const std::filesystem::path& path) {
  throw Error(Error::Kind::invalid_config,
              fmt::format("{} needs a library that this planeflow was built without; install {} "
                          "and build again",
                          path.string(), package));
}

}  // namespace

#if !PLANEFLOW_HAS_FLAC
std::unique_ptr<AudioDecoder> open_flac(const std::filesystem::path& path, std::size_t /*start*/) {
  refuse_without(PLANEFLOW_FLAC_PACKAGE, path);
}
#endif

#if !PLANEFLOW_HAS_HDF5
std::vector<Variable> hdf5_variables(const std::filesystem::path& path, bool /*is_matlab*/) {
  refuse_without(PLANEFLOW_HDF5_PACKAGE, path);
}

void require_hdf5(const std::filesystem::path& path) {
  refuse_without(PLANEFLOW_HDF5_PACKAGE, path);
}

void write_hdf5_frame(const Planes& /*planes*/, const std::filesystem::path& /*scratch*/,
                      const detail::File& file) {
  require_hdf5(file.name());
}
#endif

#if !PLANEFLOW_HAS_ZIP
std::vector<Variable> npz_variables(const std::filesystem::path& path) {
  refuse_without(PLANEFLOW_ZIP_PACKAGE, path);
}
#endif

#if !PLANEFLOW_HAS_ZSTD
void require_zstd(const std::filesystem::path& user) {
  refuse_without(PLANEFLOW_ZSTD_PACKAGE, user);
}

std::string zstd_compress(std::string_view /*bytes*/, const std::filesystem::path& user) {
  refuse_without(PLANEFLOW_ZSTD_PACKAGE, user);
}

void zstd_decompress(std::string_view /*frame*/, std::span<std::byte> /*to*/,
                     const std::filesystem::path& user) {
  require_zstd(user);
}
#endif

#if !PLANEFLOW_HAS_MPG123
std::unique_ptr<AudioDecoder> open_mpeg(const std::filesystem::path& path) {
  refuse_without(PLANEFLOW_MPG123_PACKAGE, path);
}
#endif

}  // namespace planeflow::datasets
