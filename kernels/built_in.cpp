#include <planeflow/cwt.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>

namespace planeflow {

std::vector<Declaration> built_in_declarations() {
  // clang-format off
  return {
      Resample::declaration(),
      FixLength::declaration(),
      Window::declaration(),
      Standardize::declaration(),

      Cwt::declaration(),
      Scalogram::declaration(),
      Spectrogram::declaration(),
      Gaf::declaration(),
      Recurrence::declaration(),

      Decibels::declaration(),
      Rescale::declaration(),
      Resize::declaration(),
      Range::declaration(),
      Colormap::declaration(),
  };
  // clang-format on
}

}  // namespace planeflow
