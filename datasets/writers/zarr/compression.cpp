#include "writers/zarr/compression.hpp"

#include <zstd.h>

#include <memory>
#include <new>

#include "library.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

const Library& zstd_library(const std::filesystem::path& user) {
  static const Library library(PLANEFLOW_ZSTD_FILE, PLANEFLOW_ZSTD_PACKAGE, user);
  return library;
}

#define ZSTD(name) PLANEFLOW_FROM(zstd_library({}), name)

std::size_t checked_zstd(std::size_t result, const char* action,
                         const std::filesystem::path& user) {
  if (ZSTD(ZSTD_isError)(result) != 0)
    refuse_output("cannot {} {}: {}", action, user.string(), ZSTD(ZSTD_getErrorName)(result));
  return result;
}

}  // namespace

void require_zstd(const std::filesystem::path& user) { zstd_library(user); }

std::string zstd_compress(std::string_view bytes, const std::filesystem::path& user) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD(ZSTD_createCCtx)(),
                                                                     &ZSTD(ZSTD_freeCCtx));
  if (!context) throw std::bad_alloc();
  const auto check = [&](std::size_t result) { return checked_zstd(result, "write", user); };
  check(ZSTD(ZSTD_CCtx_setParameter)(context.get(), ZSTD_c_compressionLevel, zstd_level));
  check(ZSTD(ZSTD_CCtx_setParameter)(context.get(), ZSTD_c_checksumFlag, 1));
  std::string frame(check(ZSTD(ZSTD_compressBound)(bytes.size())), '\0');
  frame.resize(check(
      ZSTD(ZSTD_compress2)(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size())));
  return frame;
}

void zstd_decompress(std::string_view frame, std::span<std::byte> to,
                     const std::filesystem::path& user) {
  const std::size_t size = ZSTD(ZSTD_decompress)(to.data(), to.size(), frame.data(), frame.size());
  if (checked_zstd(size, "read", user) != to.size())
    refuse_output("cannot read {}: it ends too early", user.string());
}

}  // namespace planeflow::datasets
