#pragma once

// The shared libraries of the file formats, each loaded when a file first needs it. HDF5 alone
// brings thirty others, which would take longer to load than a small job takes to run.

#include <filesystem>

#include "loaded_libraries.inc"

namespace planeflow::datasets {

/// It stays loaded for the life of the process.
class Library {
 public:
  /// `file` is where the build found it. Elsewhere the system looks for one of the same name.
  /// Throws, naming the package, if there is none. `user` is the file that needs it.
  Library(const std::filesystem::path& file, const char* package,
          const std::filesystem::path& user);

  /// Throws if there is no such function or variable.
  [[nodiscard]] void* find(const char* name) const;

 private:
  void* handle_;
};

}  // namespace planeflow::datasets

#define PLANEFLOW_TEXT_OF(name) #name

/// The function or variable `name`, with the type that its header declares. It is looked up once.
#define PLANEFLOW_FROM(library, name)                                               \
  (*[] {                                                                            \
    static auto* const symbol =                                                     \
        reinterpret_cast<decltype(name)*>((library).find(PLANEFLOW_TEXT_OF(name))); \
    return symbol;                                                                  \
  }())
