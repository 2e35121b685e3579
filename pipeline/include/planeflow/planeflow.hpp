#pragma once

// The whole engine. The transforms have headers of their own, such as <planeflow/scalogram.hpp>.

#include <planeflow/accumulate.hpp>
#include <planeflow/any_binding.hpp>
#include <planeflow/bindings.hpp>
#include <planeflow/chunk.hpp>
#include <planeflow/columns.hpp>
#include <planeflow/config.hpp>
#include <planeflow/dtype.hpp>
#include <planeflow/elementwise.hpp>
#include <planeflow/error.hpp>
#include <planeflow/float16.hpp>
#include <planeflow/host_pool.hpp>
#include <planeflow/items.hpp>
#include <planeflow/job_options.hpp>
#include <planeflow/lengths.hpp>
#include <planeflow/machine.hpp>
#include <planeflow/memory.hpp>
#include <planeflow/npy.hpp>
#include <planeflow/pipeline.hpp>
#include <planeflow/probe.hpp>
#include <planeflow/report.hpp>
#include <planeflow/source.hpp>
#include <planeflow/stage.hpp>
#include <planeflow/tune.hpp>
#include <planeflow/windows.hpp>
