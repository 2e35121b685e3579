#pragma once

// The rows of the case `by-hand`. Each takes the name that its contenders' names start with.

#include <string>

#include "suite.hpp"

namespace bench {

void in_and_out(Suite& suite, const std::string& name);
void size_sweep(Suite& suite, const std::string& name);
void pitched_region(Suite& suite, const std::string& name);
void stencil(Suite& suite, const std::string& name);
void copy_if(Suite& suite, const std::string& name);
void histogram(Suite& suite, const std::string& name);
void scan(Suite& suite, const std::string& name);
void reduced_planes(Suite& suite, const std::string& name);
void large_accumulate(Suite& suite, const std::string& name);
void large_produced_items(Suite& suite, const std::string& name);
void large_consumed_items(Suite& suite, const std::string& name);
void iir_filter(Suite& suite, const std::string& name);
void k_means(Suite& suite, const std::string& name);
void live_stream(Suite& suite, const std::string& name);

}  // namespace bench
