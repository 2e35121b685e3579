// Several threads submit small tasks to one pipeline, where they share the lanes and overlap.

#include <algorithm>
#include <cstdio>
#include <future>
#include <vector>

#include "scale.hpp"

using namespace examples;

namespace {

bool produce_tasks(pf::Pipeline& pipeline, float value) {
  std::vector<std::vector<float>> tasks(32, std::vector<float>(250'000, value));
  std::vector<pf::Job> jobs;
  jobs.reserve(tasks.size());
  for (auto& task : tasks)
    jobs.push_back(pipeline.submit(pf::elementwise(Scale()), pf::inout(task)));
  for (pf::Job& job : jobs) job.wait();
  return std::ranges::count(tasks, std::vector<float>(250'000, Scale()(value))) ==
         std::ssize(tasks);
}

}  // namespace

int main() try {
  pf::Pipeline pipeline;
  std::vector<std::future<bool>> producers;
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
    producers.push_back(std::async(std::launch::async, produce_tasks, std::ref(pipeline), value));
  }
  return std::ranges::all_of(producers, [](auto& producer) { return producer.get(); }) ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
