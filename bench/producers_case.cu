// Four threads that each have many small tasks.

#include <cmath>
#include <deque>
#include <future>

#include "bounce.cuh"
#include "cases.hpp"
#include "plain_cuda.hpp"
#include "scale.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::size_t threads = 4;
constexpr std::size_t task_size = 250'000;

/// Changes `tasks` tasks at `first` in place. Its first argument is its thread's number.
using Producer = std::function<void(std::size_t, float* first, std::size_t tasks)>;

Producer submitting(pf::Pipeline& pipeline) {
  return [&pipeline](std::size_t /*thread*/, float* first, std::size_t tasks) {
    std::deque<pf::Job> jobs;
    for (std::size_t task = 0; task < tasks; ++task) {
      jobs.push_back(pipeline.submit(pf::elementwise(examples::Scale()),
                                     pf::inout(first + task * task_size, task_size, 1)));
    }
    for (pf::Job& job : jobs) job.wait();
  };
}

/// Each thread enqueues all of its tasks on its own streams, and waits once.
Producer with_own_streams(std::size_t streams_each) {
  struct Lane {
    Stream stream = new_stream();
    std::shared_ptr<float> device = device_array<float>(task_size);
  };
  return [streams_each, lanes = std::vector<Lane>(threads * streams_each)](
             std::size_t thread, float* first, std::size_t tasks) {
    const std::span own = std::span(lanes).subspan(thread * streams_each, streams_each);
    for (std::size_t task = 0; task < tasks; ++task) {
      float* data = first + task * task_size;
      const Lane& lane = own[task % own.size()];
      round_trip(examples::Scale(), data, lane.device.get(), data, task_size, lane.stream.get());
    }
    for (const Lane& lane : own) wait_for(lane.stream);
  };
}

Producer with_own_staging() {
  const auto bounces = std::make_shared<std::deque<Bounce>>();
  for (std::size_t thread = 0; thread < threads; ++thread) bounces->emplace_back(task_size);
  return [bounces](std::size_t thread, float* first, std::size_t tasks) {
    Bounce& bounce = bounces->at(thread);
    for (std::size_t task = 0; task < tasks; ++task) {
      float* data = first + task * task_size;
      bounce.push(
          task_size, [data](float* pinned) { std::copy_n(data, task_size, pinned); },
          [data](const float* pinned) { std::copy_n(pinned, task_size, data); });
    }
    bounce.finish();
  };
}

Trial from_threads(Lazy<Vectors>& data, std::size_t tasks, const Producer& producer) {
  return [&data, tasks, producer] {
    float* all = data->y.data();
    // In place, so what `checked` spoils is the input.
    return data->checked(
        [&] {
          std::vector<std::future<void>> running;
          for (std::size_t i = 0; i < threads; ++i) {
            running.push_back(std::async(std::launch::async, std::cref(producer), i,
                                         all + i * tasks * task_size, tasks));
          }
          for (auto& each : running) each.get();
        },
        [&](std::size_t i) {
          return i < threads * tasks * task_size ? examples::Scale()(Vectors::spoilt)
                                                 : Vectors::spoilt;
        });
  };
}

}  // namespace

void time_producers(Suite& suite, const std::string& name, bool pinned) {
  const std::size_t tasks = suite.scaled(250);
  const std::size_t size = threads * tasks * task_size;
  Lazy<Vectors> data(size, pinned);
  pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
  const auto times = suite.time_in_turn(
      {{name + ": planeflow", from_threads(data, tasks, submitting(pipeline))},
       {name + ": a stream each", from_threads(data, tasks, with_own_streams(1))},
       pinned ? Contender{name + ": three streams each",
                          from_threads(data, tasks, with_own_streams(3))}
              : Contender{name + ": a stream and staging each",
                          from_threads(data, tasks, with_own_staging())}},
      size * sizeof(float), 9);
  suite.figure(name + ", times the best rival's time", times[0] / std::fmin(times[1], times[2]));
}

void producers(Suite& suite) {
  time_producers(suite, "producers: pageable", false);
  time_producers(suite, "producers: pinned", true);
}

}  // namespace bench
