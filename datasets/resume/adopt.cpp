#include "resume/adopt.hpp"

#include <algorithm>
#include <stdexcept>

#include "refuse.hpp"
#include "resume/carry_over.hpp"
#include "resume/changed_reading.hpp"
#include "resume/parameters.hpp"

namespace planeflow::datasets {
namespace {

/// Whether each file is there in full, in the workspace or under its name.
bool has_all_files(const Writer& writer) {
  for (std::size_t index = 0; index < writer.file_count(); ++index) {
    if (!writer.has_file(index)) return false;
  }
  return true;
}

/// Without the planes whose data is gone.
std::vector<Move> still_held(const std::vector<Move>& moves, const Writer& writer) {
  std::vector<Move> held;
  for (const Move& move : moves) {
    for (std::size_t i = 0, run = 0; i < move.count; ++i) {
      run = writer.holds(move.from + i, move.to + i) ? run + 1 : 0;
      if (run == 1) held.push_back({move.from + i, move.to + i, 0});
      if (run > 0) held.back().count = run;
    }
  }
  return held;
}

/// Returns the planes that are finished, by their new numbers.
Runs move_planes(const Workspace& workspace, Writer& writer, const std::vector<Move>& moves,
                 const Record& record) {
  const std::vector<Move> kept = still_held(moves, writer);
  Runs before;
  Runs after;
  Runs staying;
  for (const Move& move : kept) {
    before.emplace_back(move.from, move.from + move.count);
    after.emplace_back(move.to, move.to + move.count);
    if (move.from == move.to) staying.push_back(before.back());
  }
  // After each of these steps the record is true, so a kill costs at most the planes that move.
  workspace.replace_done(merged(before));
  writer.make_room();
  if (staying != before) workspace.replace_done(merged(staying));
  workspace.replace_record(record);
  writer.keep_only(kept);
  if (staying != before) workspace.replace_done(merged(after));
  return after;
}

}  // namespace

Adopted adopt_run(Workspace& workspace, Writer& writer, const Planes& planes,
                  const Record& record) {
  Record earlier = workspace.adopt();
  if (earlier.version < 3) restore_paths(earlier, record);
  CarryOver carried;
  try {
    const Runs done = workspace.read_done();
    std::string change = changed_parameter(earlier, record, planes);
    if (change.empty()) change = changed_reading(earlier, done, record, planes, writer);
    if (!change.empty()) refuse_resume(workspace.folder(), change);
    carried = carry_over(earlier.inputs, done, record.inputs);
  } catch (const std::invalid_argument& error) {
    refuse_resume(workspace.folder(), error.what());
  }
  Adopted adopted{.was_whole = workspace.is_whole()};
  if (adopted.was_whole && carried.same_inputs && has_all_files(writer)) {
    adopted.done = {{0, planes.count()}};
    return adopted;
  }
  // A mistyped input, or a copy that has touched every file, must not cost the whole run.
  if (carried.kept.empty() && carried.dropped > 0)
    refuse_resume(workspace.folder(), carried.reason);
  if (carried.dropped > 0) {
    adopted.warning = fmt::format("dropped {} of changed inputs: {}",
                                  counted(carried.dropped, "finished plane"), carried.reason);
  }
  adopted.done = move_planes(workspace, writer, carried.kept, record);
  return adopted;
}

Runs renumber_run(Workspace& workspace, Writer& writer, const Record& record) {
  const Record earlier = workspace.adopt();
  return move_planes(workspace, writer,
                     carry_over(earlier.inputs, workspace.read_done(), record.inputs).kept, record);
}

}  // namespace planeflow::datasets
