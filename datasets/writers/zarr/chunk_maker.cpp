#include "writers/zarr/chunk_maker.hpp"

#include <functional>

#include <planeflow/generate.hpp>

#include "refuse.hpp"
#include "timeline/block_maker.hpp"

namespace planeflow::datasets {
namespace {

std::vector<std::size_t> planes_of_slabs(const Runs& slabs) {
  std::vector<std::size_t> planes;
  for (const auto& [first, end] : slabs) {
    for (std::size_t plane = first; plane < end; ++plane) planes.push_back(plane);
  }
  return planes;
}

std::vector<Interval> blocks_of_slabs(const Runs& slabs) {
  std::vector<Interval> blocks;
  for (const auto& [first, end] : slabs) blocks.push_back({first, end - first});
  return blocks;
}

class ChunksOfPlanes final : public ChunkMaker {
 public:
  ChunksOfPlanes(const Planes& planes, const ZarrStore& store, Pipeline& pipeline,
                 const Runs& slabs, bool traces)
      : planes_(&planes),
        chosen_(planes_of_slabs(slabs)),
        items_(planes.job_for(chosen_)),
        chunks_(store),
        sink_(chunks_, planes, items_, chosen_),
        job_(generate_async(pipeline, {.trace = traces}, items_.plan, input(planes.samples()),
                            output(sink_), &warnings_)) {}
  ChunksOfPlanes(const ChunksOfPlanes&) = delete;
  ChunksOfPlanes& operator=(const ChunksOfPlanes&) = delete;
  ~ChunksOfPlanes() override { job_.cancel(); }

  std::optional<double> work_until(std::chrono::steady_clock::time_point deadline) override {
    if (has_ended_) return std::nullopt;
    if (!job_.wait_for(std::chrono::ceil<std::chrono::milliseconds>(
            deadline - std::chrono::steady_clock::now())))
      return job_.progress();
    has_ended_ = true;
    try {
      report_ = job_.wait();
    } catch (const SignalError& error) {
      refuse_data("{}", planes_->cause_of(error, items_));
    } catch (const detail::AllPlanesError& error) {
      fault_ = error.what();
    }
    chunks_.flush();
    return std::nullopt;
  }

  [[nodiscard]] Outcome outcome() const override {
    return {report_, planes_->notices(items_, warnings_), fault_,
            !chosen_.empty() && fault_.empty()};
  }

 private:
  const Planes* planes_;
  std::vector<std::size_t> chosen_;
  PlaneJob items_;
  ChunkWriter chunks_;
  ChunkSink sink_;
  std::vector<Warning> warnings_;
  Report report_;
  std::string fault_;
  bool has_ended_ = false;
  Job job_;
};

class ChunksOfTimeline final : public ChunkMaker {
 public:
  ChunksOfTimeline(const TimelineColumns& columns, const ZarrStore& store, Pipeline& pipeline,
                   const Runs& slabs, bool traces)
      : chunks_(store),
        blocks_(chunks_, columns),
        maker_(columns, pipeline, blocks_of_slabs(slabs),
               std::bind_front(&BlockWriter::write, &blocks_), traces) {}

  std::optional<double> work_until(std::chrono::steady_clock::time_point deadline) override {
    const std::optional<double> share = maker_.work_until(deadline);
    if (!share) chunks_.flush();
    return share;
  }

  [[nodiscard]] Outcome outcome() const override {
    return {maker_.report, maker_.warnings, maker_.fault_of_all_planes, maker_.has_sound_job};
  }

 private:
  ChunkWriter chunks_;
  BlockWriter blocks_;
  BlockMaker maker_;
};

}  // namespace

std::unique_ptr<ChunkMaker> chunk_maker(const Planes& planes, const ZarrStore& store,
                                        Pipeline& pipeline, const Runs& slabs, bool traces) {
  if (const TimelineColumns* columns = planes.columns())
    return std::make_unique<ChunksOfTimeline>(*columns, store, pipeline, slabs, traces);
  return std::make_unique<ChunksOfPlanes>(planes, store, pipeline, slabs, traces);
}

}  // namespace planeflow::datasets
