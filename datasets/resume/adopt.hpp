#pragma once

#include <string>

#include "writers/writer.hpp"

namespace planeflow::datasets {

struct Adopted {
  /// The planes that need not be made again.
  Runs done;
  /// Whether the earlier run had begun to give its files their names.
  bool was_whole = false;
  /// About finished planes that are of no use any more. Empty if there are none.
  std::string warning;
};

/// Goes on with the unfinished run in a locked workspace, which then has `record` as its own. The
/// planes of unchanged inputs get their new numbers. Throws, and changes nothing, if the parameters
/// differ, if an input is now read differently, or if every finished plane would be lost.
Adopted adopt_run(Workspace& workspace, Writer& writer, const Planes& planes, const Record& record);

/// The same for this process's own run, once it has left out some inputs. Returns the planes that
/// need not be made again.
Runs renumber_run(Workspace& workspace, Writer& writer, const Record& record);

}  // namespace planeflow::datasets
