#include "resume/adopt.hpp"

#include <algorithm>
#include <stdexcept>

#include "refuse.hpp"
#include "resume/carry_over.hpp"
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

}  // namespace

Adopted adopt_run(Workspace& workspace, Writer& writer, const Planes& planes,
                  const Record& record) {
  const Record earlier = workspace.adopt();
  if (const std::string change = changed_parameter(earlier, record, planes.chain());
      !change.empty())
    refuse_resume(workspace.folder(), change);
  CarryOver carried;
  try {
    carried = carry_over(earlier.inputs, workspace.read_done(), record.inputs);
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

  const std::vector<Move> kept = still_held(carried.kept, writer);
  Runs before;
  Runs staying;
  for (const Move& move : kept) {
    before.emplace_back(move.from, move.from + move.count);
    adopted.done.emplace_back(move.to, move.to + move.count);
    if (move.from == move.to) staying.push_back(before.back());
  }
  // After each of these steps the record is true, so a kill costs at most the planes that move.
  workspace.replace_done(merged(before));
  writer.make_room();
  if (staying != before) workspace.replace_done(merged(staying));
  workspace.replace_record(record);
  writer.keep_only(kept);
  if (staying != before) workspace.replace_done(merged(adopted.done));
  return adopted;
}

}  // namespace planeflow::datasets
