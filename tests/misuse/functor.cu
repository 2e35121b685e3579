// Compiles only if the FUNCTOR that tests/api/CMakeLists.txt names can be called on both back ends.

#include <vector>

#include <planeflow/elementwise.hpp>
#include <planeflow/pipeline.hpp>

struct ForBoth {
  __host__ __device__ float operator()(float value) const { return 2 * value; }
};

struct HostOnly {
  float operator()(float value) const { return 2 * value; }
};

void twice(planeflow::Pipeline& pipeline, std::vector<float>& values) {
  pipeline.run(planeflow::elementwise(FUNCTOR()), planeflow::inout(values));
}
