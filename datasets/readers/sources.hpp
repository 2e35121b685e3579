#pragma once

// A catalog's samples as the input of a job. They are decoded when they are read.

#include <cstddef>
#include <memory>
#include <vector>

#include "readers/catalog.hpp"

namespace planeflow::datasets {

struct SourceOptions {
  /// Whether items may be float64, where float32 could lose digits, since a chain may remove an
  /// offset before it rounds; and int16, where all files have that, which halves what crosses the
  /// link. Else they are float32. They are complex64 if any signal is complex.
  bool keeps_type = true;
  /// Whether plain integers are scaled as PCM.
  bool takes_pcm = false;
  /// Whether a file that has changed since it was opened is an error, at once and at each read.
  bool checks_files = true;
};

/// Item `i` is the catalog's signal `chosen[i]`.
std::shared_ptr<Source> source_of(std::shared_ptr<const Catalog> catalog,
                                  std::vector<std::size_t> chosen, const SourceOptions& options);

}  // namespace planeflow::datasets
