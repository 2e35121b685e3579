find_package(CLI11 2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(planeflow ${sources})
planeflow_configure(planeflow)
target_compile_definitions(planeflow PRIVATE PLANEFLOW_VERSION="${PROJECT_VERSION}")
target_link_libraries(planeflow PRIVATE planeflow::datasets fmt::fmt CLI11::CLI11)
# This code runs once, and takes long to optimise. But the linker gives its copies of inline
# functions to the libraries too, and at -O0 those would slow the readers' loops.
target_compile_options(planeflow PRIVATE $<$<CONFIG:Release>:-O1>)
# The MPI module lies beside the program.
set_target_properties(planeflow PROPERTIES BUILD_RPATH $ORIGIN)
