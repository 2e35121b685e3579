#pragma once

#include "suite.hpp"

namespace bench {

// On any machine.
void host_libraries(Suite& suite);
void wav_folder(Suite& suite);
void readers(Suite& suite);
void large_file(Suite& suite);
void two_ranks(Suite& suite);
void growth(Suite& suite);
/// With a GPU it has more rows.
void training(Suite& suite);
/// What `python_package.py overhead` times from Python.
void small_calls(Suite& suite);
void training_commands(Suite& suite);
/// What the process that `main_case` times from outside does.
void cold_process(Suite& suite);

// On a GPU.
void main_case(Suite& suite);
void main_cpp_rivals(Suite& suite);
void main_python_rivals(Suite& suite);
void transforms(Suite& suite);
void transform_rivals(Suite& suite);
void pooled_results(Suite& suite);
void ring_sizes(Suite& suite);
void automatic_backend(Suite& suite);
void automatic_backend_of_main_job(Suite& suite);
/// Device to device.
void kernels(Suite& suite);
/// Device to device.
void heavy_planes(Suite& suite);
/// Into a pool's memory, and into pageable memory.
void heavy_planes_to_the_host(Suite& suite);
void huge_vector(Suite& suite);
void transfer_modes(Suite& suite);
void sparse_products(Suite& suite);
void endless(Suite& suite);
void one_frame(Suite& suite);
void producers(Suite& suite);
/// One row of `producers`, under this name.
void time_producers(Suite& suite, const std::string& name, bool pinned);
void tiny_items(Suite& suite);
/// Everyday jobs, each against its best hand-written form.
void by_hand(Suite& suite);
/// Each kind of advice in a report, and what following it gains.
void advice(Suite& suite);
void tuning(Suite& suite);

}  // namespace bench
