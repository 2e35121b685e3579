#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace planeflow::datasets {

/// Holds a Zarr output that is no local folder, such as one in S3. A key is a path below the
/// output, such as "planes/c.0.0.0". Several threads call it at once, and an exception fails the
/// run.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Empty if there is no such object.
  [[nodiscard]] virtual std::optional<std::string> read(const std::string& key) const = 0;
  /// The names of the objects and folders directly in a folder, as they are now. The output's own
  /// folder is "".
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;
  /// The object must appear whole or not at all. Unless it `replaces`, one that exists stays, and
  /// the call may then throw.
  virtual void write(const std::string& key, std::string_view bytes, bool replaces) const = 0;
  /// An object that is absent is no failure.
  virtual void remove(const std::string& key) const = 0;
};

}  // namespace planeflow::datasets
