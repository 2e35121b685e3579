#pragma once

#include <string>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// Gives the inputs of a record before version 3 their exact paths, where the present inputs leave
/// no doubt. Such a record has U+FFFD for the bytes that are not UTF-8.
void restore_paths(Record& earlier, const Record& now);

/// Why an unchanged file is now read in another way than for the planes that are `done`. Empty if
/// nothing shows that one is. `now` is the record of `planes`.
std::string changed_reading(const Record& earlier, const Runs& done, const Record& now,
                            const Planes& planes, const Writer& writer);

}  // namespace planeflow::datasets
