// Has to fail with the message that tests/api/CMakeLists.txt expects.

#include <Eigen/Core>

#include <planeflow/bindings.hpp>

void misuse() { planeflow::input(Eigen::MatrixXf(4, 3), 4); }
