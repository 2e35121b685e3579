#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

#include <planeflow/error.hpp>

namespace pf = planeflow;

/// Ends the program with status 1 unless the condition holds.
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

inline void check(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
  std::_Exit(1);
}

template <class Call>
bool throws(pf::Error::Kind kind, const Call& call) {
  try {
    call();
  } catch (const pf::Error& error) {
    if (error.kind() == kind) return true;
    std::fprintf(stderr, "an error of another kind: %s\n", error.what());
  }
  return false;
}

/// An empty folder that goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "released-XXXXXX") {
    CHECK(mkdtemp(path_.data()) != nullptr);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path operator/(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};
