// Each numbered line has to fail with the message that tests/CMakeLists.txt expects.

#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

namespace pf = planeflow;

void misuse([[maybe_unused]] pf::Pipeline& pipeline, [[maybe_unused]] std::vector<float>& values) {
#if MISUSE == 1
  pf::input(std::vector<float>(4), 2);
#elif MISUSE == 2
  pipeline.run([](const auto& /*chunk*/, pf::Items<float>) {}, pf::output(values));
#elif MISUSE == 3
  pipeline.run([](const pf::HostChunk&, pf::Items<float>) {}, pf::input(values));
#elif MISUSE == 4
  pipeline.run([](const pf::HostChunk&, pf::Items<float>) {}, values);
#elif MISUSE == 5
  pf::output(std::as_const(values));
#elif MISUSE == 6
  std::vector<std::string> texts;
  pf::input(texts, 1);
#elif MISUSE == 7
  pf::consume<float>(1, [](pf::Items<const float>) {});
#elif MISUSE == 8
  pf::input(std::vector<std::vector<float>>(2));
#endif
}
