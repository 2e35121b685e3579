#include "library.hpp"

#include <dlfcn.h>

#include "refuse.hpp"

namespace planeflow::datasets {

Library::Library(const std::filesystem::path& file, const char* package,
                 const std::filesystem::path& user)
    : handle_(dlopen(file.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) handle_ = dlopen(file.filename().c_str(), RTLD_LAZY);
  if (handle_ != nullptr) return;
  throw Error(Error::Kind::invalid_config,
              fmt::format("{} needs a library that cannot be loaded ({}); install {}, or if that "
                          "has another version of it, build planeflow on this system",
                          user.string(), dlerror(), package));
}

void* Library::find(const char* name) const {
  void* symbol = dlsym(handle_, name);
  if (symbol == nullptr) throw Error(Error::Kind::invalid_config, dlerror());
  return symbol;
}

}  // namespace planeflow::datasets
